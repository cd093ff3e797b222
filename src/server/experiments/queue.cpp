#include "server/experiments/queue.h"

#include <nlohmann/json.hpp>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/strings.h"
#include "server/experiments/analysis.h"
#include "server/lifecycle/aliases.h"
#include "server/store/models/aliases.h"
#include "server/store/models/submissions.h"

namespace paddock::experiments {
namespace {

using store::Experiment;
using store::Look;
using submission::Change;
using submission::Status;
using enum Experiment::Status;

std::optional<Experiment> first_with(store::Sql& sql, Experiment::Status status) {
  const std::vector<std::string> ids = store::experiment_ids(sql, status);
  return ids.empty() ? std::nullopt : store::find_experiment(sql, ids.front());
}

int64_t count_values(const Look& look) {
  int64_t values = 0;
  for (const store::ArmTally& arm : look.arms) {
    values += arm.users.assigned + counted_values(arm).count;
  }
  return values;
}

// The history thins out as it grows: a point for every 2% more users, or 5% more time.
bool is_worth_keeping(const Experiment& experiment, const Look& look, std::span<const Look> last) {
  if (last.empty()) return count_values(look) > 0;
  if (look.arms == last.back().arms) return false;
  return count_values(look) * 100 >= count_values(last.back()) * 102 ||
         (look.time - last.back().time) * 20 >= look.time - experiment.started_at.value();
}

}  // namespace

Experiment get_experiment(store::Sql& sql, std::string_view id) {
  if (auto experiment = store::find_experiment(sql, id)) return std::move(*experiment);
  const std::string hint = did_you_mean(id, store::experiment_ids(sql));
  fail(ErrorKind::NotFound, "there is no experiment '{}'{}", excerpt(id),
       hint.empty() ? "; `paddock experiment list` shows them all" : hint);
}

void ExperimentQueue::add(Experiment experiment, std::string_view actor) {
  lifecycle::check_model_name(experiment.id, "an experiment's id");
  experiment.salt = random_hex(16);
  experiment.created_by = actor;
  experiment.created_at = clock_.now();
  database_.transact([&](store::Sql& sql) {
    for (store::Arm& arm : experiment.arms) {
      arm.submission_id = lifecycle::resolve_model(sql, arm.submission_id).id;
    }
    if (const auto unfit = unfit_arm(sql, experiment)) fail(ErrorKind::Invalid, "{}", *unfit);
    const bool is_alias = experiment.id == lifecycle::kChampionAlias ||  // appointed or not
                          !store::alias_targets(sql, experiment.id, 1).empty();
    if (is_alias || !store::insert_experiment(sql, experiment)) {
      fail(ErrorKind::Invalid, "{} is the name of an {} already; choose another", experiment.id,
           is_alias ? "alias" : "experiment");
    }
    start_next(sql);
  });
}

void ExperimentQueue::stop(std::string_view id, std::string_view actor) {
  const Look look = look_at(get_experiment(database_, id));
  database_.transact([&](store::Sql& sql) {
    const Experiment experiment = get_experiment(sql, id);
    const std::string reason = fmt::format("stopped by {}", actor);
    if (experiment.status == Queued) cancel(sql, experiment, reason);
    if (experiment.status == Running) finish(sql, experiment, look, reason);
  });
}

void ExperimentQueue::remove(std::string_view id) {
  database_.transact([&](store::Sql& sql) {
    if (!get_experiment(sql, id).ended_at) {
      fail(ErrorKind::Invalid, "{} has not ended; `paddock experiment stop {}` ends it", id, id);
    }
    store::delete_experiment(sql, id);
  });
}

// Adding up the events takes long, so it is done outside the transaction.
void ExperimentQueue::advance() {
  const std::optional<Experiment> experiment = first_with(database_, Running);
  if (!experiment) return;
  const Look look = look_at(*experiment);
  const std::optional<std::string> reason = reason_to_end(*experiment, look);
  const std::vector<Look> last = store::last_looks(database_, *experiment, 1);
  if (!reason && !is_worth_keeping(*experiment, look, last)) return;
  database_.transact([&](store::Sql& sql) {
    const std::optional<Experiment> running = first_with(sql, Running);
    if (!running || running->salt != experiment->salt) return;
    reason ? finish(sql, *running, look, *reason) : store::add_look(sql, running->id, look);
  });
}

Look ExperimentQueue::look_at(const Experiment& experiment) const {
  return {clock_.now(), tally(store::add_up_events(database_, experiment), experiment.metric)};
}

std::optional<std::string> ExperimentQueue::unfit_arm(store::Sql& sql,
                                                      const Experiment& experiment) const {
  for (const store::Arm& arm : experiment.arms) {
    submission::Record record = lifecycle::get_submission(sql, arm.submission_id);
    if (experiment.status == Queued && record.status == Status::Inactive) {
      record.status = Status::Deployed;
    }
    if (gate_.awaits_renewal(sql, record)) continue;  // which only pauses the experiment
    if (const auto objection = gate_.objection(sql, record)) {
      return fmt::format("the arm {} {}", record.id, *objection);
    }
  }
  return std::nullopt;
}

std::optional<std::string> ExperimentQueue::reason_to_end(const Experiment& experiment,
                                                          const Look& look) const {
  constexpr Seconds kDay = std::chrono::days(1);
  const Finding::Verdict verdict = judge_experiment(experiment, look.arms).verdict;
  if (experiment.stop_on_verdict && verdict != Finding::Verdict::Undecided) {
    return "it reached a verdict";
  }
  if (experiment.max_users && count_users(look.arms) >= *experiment.max_users) {
    return fmt::format("it reached {} users", *experiment.max_users);
  }
  if (look.time >= after(experiment.started_at.value(), kDay * experiment.max_days)) {
    return fmt::format("it ran for {:g} day{}", experiment.max_days,
                       experiment.max_days == 1 ? "" : "s");
  }
  return unfit_arm(database_, experiment);
}

void ExperimentQueue::start_next(store::Sql& sql) {
  if (first_with(sql, Running)) return;
  while (const std::optional<Experiment> next = first_with(sql, Queued)) {
    const std::optional<std::string> unfit = unfit_arm(sql, *next);
    if (!unfit) return start(sql, *next);
    cancel(sql, *next, *unfit);
  }
}

// A submission may be in two arms, so all statuses are read before any changes.
void ExperimentQueue::start(store::Sql& sql, Experiment experiment) {
  for (store::Arm& arm : experiment.arms) {
    arm.earlier_status = store::find_status(sql, arm.submission_id);
  }
  const lifecycle::Cause cause{"experiment " + experiment.id, "it is an arm"};
  for (const store::Arm& arm : experiment.arms) {
    submissions_.change_if(sql, arm.submission_id, Status::Inactive, Change::Redeploy, cause);
    submissions_.change_if(sql, arm.submission_id, Status::Deployed, Change::Protect, cause);
  }
  experiment.status = Running;
  experiment.started_at = clock_.now();
  store::save_progress(sql, experiment);
}

// An arm that somebody has moved meanwhile is left alone, and one that an alias now needs stays
// deployed.
void ExperimentQueue::finish(store::Sql& sql, Experiment experiment, const Look& look,
                             std::string reason) {
  const Finding finding = judge_experiment(experiment, look.arms);
  const lifecycle::Cause cause{"experiment " + experiment.id, "ended; " + finding.summary};
  for (const store::Arm& arm : experiment.arms) {
    const auto release = [&](Change change) {
      submissions_.change_if(sql, arm.submission_id, Status::Protected, change, cause);
    };
    if (arm.earlier_status == Status::Inactive) release(Change::Deactivate);
    if (arm.earlier_status != Status::Protected) release(Change::Redeploy);
  }
  experiment.status = Finished;
  experiment.ended_at = look.time;
  experiment.end_reason = std::move(reason);
  experiment.winner = finding.winner;
  store::add_look(sql, experiment.id, look);
  store::save_progress(sql, experiment);
  start_next(sql);
}

void ExperimentQueue::cancel(store::Sql& sql, Experiment experiment, std::string reason) {
  experiment.status = Cancelled;
  experiment.ended_at = clock_.now();
  experiment.end_reason = std::move(reason);
  store::save_progress(sql, experiment);
}

}  // namespace paddock::experiments
