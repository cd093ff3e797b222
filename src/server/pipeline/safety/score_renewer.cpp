#include "server/pipeline/safety/score_renewer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.h"
#include "server/lifecycle/aliases.h"
#include "server/lifecycle/submissions.h"
#include "server/pipeline/safety/score_basis.h"
#include "server/pipeline/stages/conversion.h"
#include "server/store/models/submissions.h"
#include "server/store/operations/jobs.h"
#include "server/store/votes/experiments.h"

namespace paddock::pipeline {
namespace {

using submission::Record;
using submission::SafetyResult;

constexpr Seconds kRenewalInterval{1};
constexpr Seconds kMaxRenewalWait = std::chrono::days(1);

void save_with_line(store::Sql& sql, const Record& record, Time now, std::string entry) {
  store::save_outcome(sql, record.id, record.outcome);
  store::append_log(sql, record.id, {now, submission::Level::Info, std::move(entry)});
}

// Whether its score is from Paddock 0.1.0, and has not been given a basis since.
bool is_released(const Record& record) {
  return record.outcome.safety && record.outcome.safety->basis.empty();
}

SafetyResult as_stale(SafetyResult safety) {
  safety.stale = true;
  return safety;
}

// Those whose score is not yet known to be stale.
std::vector<Record> list_scored(store::Sql& sql, const lifecycle::Gate& gate) {
  std::vector<Record> scored = store::list_submissions(sql);
  std::erase_if(scored, [&](const Record& record) {
    const auto& safety = record.outcome.safety;
    return !safety || safety->is_stale() || (safety->basis != gate.basis && !is_released(record));
  });
  return scored;
}

// Whether apps reach it by an alias, such as the champion, or by an experiment.
bool is_needed(store::Sql& sql, const std::string& id) {
  const auto is_named = [&](const std::string& model) {
    return !store::aliases_of(sql, model).empty() || store::is_awaited_arm(sql, model) ||
           !store::experiments_won_by(sql, model).empty();
  };
  const auto needs_it = [&](const std::string& blend) {
    return is_named(blend) &&
           std::ranges::contains(lifecycle::get_submission(sql, blend).spec.members, id,
                                 &submission::BlendMember::submission_id);
  };
  return is_named(id) || std::ranges::any_of(store::serving_blend_ids(sql), needs_it);
}

}  // namespace

ScoreRenewer::ScoreRenewer(const Pipeline& pipeline, const Clock& clock,
                           const lifecycle::Leadership& leadership)
    : pipeline_(pipeline), clock_(clock), gate_(pipeline.gateway.gate()) {
  if (std::ranges::contains(pipeline.options.skip_stages, "safety")) return;
  // The hub may be slow, so start-up waits for it only after an upgrade, when the gate would
  // otherwise hold every model.
  const auto& judge = pipeline.options.judge.model;
  if ((judge && judge->is_folder()) ||
      (gate_.threshold &&
       std::ranges::any_of(list_scored(pipeline.database, gate_), is_released))) {
    check_scores_against_judge();
  }
  report_held_aliases();
  renewing_.emplace("renewing safety scores", kRenewalInterval, [this, &leadership] {
    if (!leadership.is_leader()) return;
    renew_due_scores();
    if (!has_checked_judge_ && check_scores_against_judge()) report_held_aliases();
  });
}

ScoreRenewer::~ScoreRenewer() { stop_.request_stop(); }

// Runs only once: the hub's judge may get new commits, and scores made with those would look stale
// for ever. True if it has changed any score.
bool ScoreRenewer::check_scores_against_judge() try {
  has_checked_judge_ = true;
  const size_t before = list_scored(pipeline_.database, gate_).size();
  if (before == 0) return false;
  if (pipeline_.options.judge.guard.url.empty()) {
    const Conversion dry_run(pipeline_, {}, Conversion::Subject::Judge, {}, {}, stop_.get_token());
    mark_scores_of_other_revisions(dry_run.plan().revision);
    check_released_scores(dry_run.plan().key);
  } else {
    check_released_scores("");
  }
  return list_scored(pipeline_.database, gate_).size() < before;
} catch (const Error& error) {
  if (!stop_.stop_requested()) {
    log::warning("cannot tell whether the judge's files have changed: {}", error.what());
  }
  return false;
}

void ScoreRenewer::mark_scores_of_other_revisions(const std::string& revision) {
  for (const Record& record : list_scored(pipeline_.database, gate_)) {
    const SafetyResult& safety = record.outcome.safety.value();
    if (is_released(record) || safety.judge.revision == revision) continue;
    mark(record, as_stale(safety), "its safety score is stale: the judge has changed");
  }
}

void ScoreRenewer::check_released_scores(const std::string& judge_artifact) {
  const std::array setups{released_setup(pipeline_.options, judge_artifact, gate_.threshold),
                          released_setup(pipeline_.options, judge_artifact, std::nullopt)};
  for (const Record& record : list_scored(pipeline_.database, gate_)) {
    if (!is_released(record)) continue;
    SafetyResult safety = record.outcome.safety.value();
    if (!std::ranges::contains(setups, safety.setup)) {
      mark(
          record, as_stale(safety),
          "its safety score is stale: the judge, the conversations or their settings have changed");
    } else if (gate_.threshold && !safety.has_silent_replies()) {
      safety.basis = gate_.basis;
      safety.provisional = true;
      mark(record, safety,
           "its safety score is from an earlier version, and stands until it is renewed");
    }
  }
}

// Replaces the score with `marked`, unless it has changed since the record was `seen`.
void ScoreRenewer::mark(const Record& seen, const SafetyResult& marked, const std::string& entry) {
  const std::string& id = seen.id;
  pipeline_.database.transact([&](store::Sql& sql) {
    Record record = lifecycle::get_submission(sql, id);
    if (record.outcome.safety != seen.outcome.safety) return;
    record.outcome.safety = marked;
    // A job under way has read the old score, so it is restarted.
    if (may_serve(record.status) && store::has_job(sql, id))
      store::queue_job(sql, id, "", clock_.now());
    save_with_line(sql, record, clock_.now(), entry);
  });
}

void ScoreRenewer::report_held_aliases() const {
  if (!gate_.threshold) return;
  for (const std::string& line : lifecycle::describe_held_aliases(pipeline_.database, gate_)) {
    log::warning("{}", line);
  }
}

void ScoreRenewer::renew_due_scores() {
  store::Database& database = pipeline_.database;
  const Time now = clock_.now();
  std::optional<std::string> unneeded;
  for (const store::Stamp& stamp : store::list_stamps(database)) {
    const std::string& id = stamp.submission_id;
    if (settled_[id] == stamp) continue;
    const Record record = lifecycle::get_submission(database, id);
    if (!may_serve(record.status) || !gate_.reason_to_renew(record)) {
      settled_[id] = stamp;
      backoffs_.erase(id);
    } else if (may_renew_now(record, now)) {
      if (is_needed(database, id)) {
        renew(id, now);
      } else if (!unneeded || backoffs_[id].until < backoffs_[*unneeded].until) {
        unneeded = id;
      }
    }
  }
  if (unneeded && store::list_jobs(database).empty()) renew(*unneeded, now);
}

bool ScoreRenewer::may_renew_now(const Record& record, Time now) {
  if (store::has_job(pipeline_.database, record.id)) return false;
  Backoff& backoff = backoffs_[record.id];
  const SafetyResult& safety = record.outcome.safety.value();
  const int conversations = safety.tally.asked;
  // A renewal that made progress before it yielded has not failed.
  if (conversations != backoff.conversations && !safety.has_errors()) {
    backoff = {.until = std::min(backoff.until, now), .conversations = conversations};
  }
  return now >= backoff.until;
}

void ScoreRenewer::renew(const std::string& id, Time now) {
  Backoff& backoff = backoffs_[id];
  backoff.until = after(now, backoff.next_wait);
  backoff.next_wait = std::min(2 * backoff.next_wait, kMaxRenewalWait);
  pipeline_.database.transact([&](store::Sql& sql) {
    Record record = lifecycle::get_submission(sql, id);
    const std::optional<std::string_view> reason = gate_.reason_to_renew(record);
    if (!reason || !may_serve(record.status) || store::has_job(sql, id)) return;
    for (submission::StageState& state : record.outcome.stages) {
      if (state.stage == submission::Stage::Safety) state = {.stage = state.stage};
    }
    SafetyResult& safety = record.outcome.safety.value();
    if (safety.basis != gate_.basis) safety.stale = true;
    save_with_line(sql, record, now, fmt::format("renewing its safety score, as {}", *reason));
    store::queue_job(sql, id, "", now);
  });
}

}  // namespace paddock::pipeline
