#include "pipeline/score_renewer.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/json_path.h"
#include "base/log.h"
#include "lifecycle/aliases.h"
#include "lifecycle/submissions.h"
#include "pipeline/conversion.h"
#include "store/jobs.h"
#include "store/submissions.h"

namespace paddock::pipeline {
namespace {

using submission::Record;

constexpr Seconds kRenewalInterval{1};
constexpr Seconds kMaxRenewalWait = std::chrono::days(1);

void save_with_line(store::Sql& sql, const Record& record, Time now, std::string entry) {
  store::save_outcome(sql, record.id, record.outcome);
  store::append_log(sql, record.id, {now, submission::Level::Info, std::move(entry)});
}

}  // namespace

ScoreRenewer::ScoreRenewer(const Pipeline& pipeline, const Clock& clock,
                           const lifecycle::Leadership& leadership)
    : pipeline_(pipeline), clock_(clock), gate_(pipeline.gateway.gate()) {
  if (std::ranges::contains(pipeline.options.skipped_stages, "safety")) return;
  // The hub may be slow to answer, so only a folder is read before the first request.
  if (const auto& judge = pipeline.options.judge.model; judge && judge->is_folder()) {
    mark_scores_of_other_revisions();
  }
  report_held_aliases();
  renewing_.emplace("renewing safety scores", kRenewalInterval, [this, &leadership] {
    if (!leadership.is_leader()) return;
    renew_due_scores();
    if (!has_checked_revision_ && mark_scores_of_other_revisions()) report_held_aliases();
  });
}

ScoreRenewer::~ScoreRenewer() { stop_.request_stop(); }

// Only once: the hub's judge may move on later, and scores made with it would look stale for ever.
bool ScoreRenewer::mark_scores_of_other_revisions() try {
  has_checked_revision_ = true;
  std::vector<Record> scored = store::list_submissions(pipeline_.database);
  std::erase_if(scored, [&](const Record& record) {
    return text_at(record.outcome.safety, "basis") != gate_.basis || gate_.reason_to_renew(record);
  });
  if (scored.empty() || !pipeline_.options.judge.guard.url.empty()) return false;

  const Conversion dry_run(pipeline_, {}, Conversion::Subject::Judge, {}, {}, stop_.get_token());
  const auto is_current = [&](const Record& record) {
    return text_at(record.outcome.safety, "judge.revision") == dry_run.plan().revision;
  };
  std::erase_if(scored, is_current);
  for (const Record& listed : scored) {
    pipeline_.database.transact([&](store::Sql& sql) {
      Record record = lifecycle::get_submission(sql, listed.id);
      if (record.outcome.safety.is_null() || is_current(record)) return;
      record.outcome.safety["stale"] = true;
      // A job under way has the old score in hand, and is started over.
      if (may_serve(record.status)) store::end_job(sql, record.id);
      save_with_line(sql, record, clock_.now(), "its safety score is stale: the judge has changed");
    });
  }
  return !scored.empty();
} catch (const Error& error) {
  if (!stop_.stop_requested()) {
    log::warning("cannot tell whether the judge's files have changed: {}", error.what());
  }
  return false;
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
  for (const store::Stamp& stamp : store::list_stamps(database)) {
    const std::string& id = stamp.submission_id;
    if (settled_[id] == stamp) continue;
    const Record record = lifecycle::get_submission(database, id);
    if (!may_serve(record.status) || !gate_.reason_to_renew(record)) {
      settled_[id] = stamp;
    } else if (now >= backoffs_[id].until && !store::has_job(database, id)) {
      renew(id, now);
      Backoff& backoff = backoffs_[id];
      backoff = {after(now, backoff.next_wait), std::min(2 * backoff.next_wait, kMaxRenewalWait)};
    }
  }
}

void ScoreRenewer::renew(const std::string& id, Time now) {
  pipeline_.database.transact([&](store::Sql& sql) {
    Record record = lifecycle::get_submission(sql, id);
    const std::optional<std::string_view> reason = gate_.reason_to_renew(record);
    if (!reason || !may_serve(record.status) || store::has_job(sql, id)) return;
    for (submission::StageState& state : record.outcome.stages) {
      if (state.stage == submission::Stage::Safety) state = {.stage = state.stage};
    }
    if (text_at(record.outcome.safety, "basis") != gate_.basis) {
      record.outcome.safety["stale"] = true;
    }
    save_with_line(sql, record, now, fmt::format("renewing its safety score, as {}", *reason));
    // Jobs are taken oldest first, and apps are waiting for the aliases.
    const Seconds delay = store::aliases_of(sql, id).empty() ? kRenewalInterval : Seconds(0);
    store::queue_job(sql, id, "", after(now, delay));
  });
}

}  // namespace paddock::pipeline
