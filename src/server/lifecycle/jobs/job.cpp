#include "server/lifecycle/jobs/job.h"

#include "server/lifecycle/submissions.h"
#include "server/lifecycle/transition.h"
#include "server/store/models/holdings.h"
#include "server/store/models/submissions.h"

namespace paddock::lifecycle {

using namespace submission;

constexpr const char* kActor = "pipeline";

Job::Job(store::Database& database, const Clock& clock, store::JobClaim claim, Seconds lease)
    : database_(&database),
      clock_(&clock),
      claim_(std::move(claim)),
      lease_(lease),
      shared_(std::make_shared<Shared>()) {
  shared_->attempt = claim_.attempt;
}

std::optional<Job> Job::claim(store::Database& database, const Clock& clock,
                              std::string_view submission_id, Seconds lease) {
  const Time now = clock.now();
  auto claim = store::claim_job(database, submission_id, now, after(now, lease));
  if (!claim) return std::nullopt;
  return Job(database, clock, std::move(*claim), lease);
}

Record Job::record() const { return get_submission(*database_, submission_id()); }

bool Job::is_held() const { return store::holds_job(*database_, claim_); }

bool Job::renew() const {
  return store::extend_lease(*database_, claim_, after(clock_->now(), lease_));
}

void Job::save(const Outcome& outcome) const {
  fenced([&](store::Sql& sql) { write(sql, outcome); });
}

bool Job::save(const Outcome& outcome, Level level, std::string_view log_entry) const {
  bool is_new = false;
  fenced([&](store::Sql& sql) {
    write(sql, outcome);
    is_new = log(sql, level, log_entry);
  });
  return is_new;
}

void Job::end_stage(const Outcome& outcome, std::string_view log_entry,
                    const std::function<void(store::Sql&)>& also_write) const {
  fenced([&](store::Sql& sql) {
    write(sql, outcome);
    log(sql, Level::Info, log_entry);
    store::reset_attempts(sql, claim_);
    if (also_write) also_write(sql);
  });
  shared_->attempt = 1;
}

void Job::hold(std::string_view artifact_key) const {
  fenced([&](store::Sql& sql) { store::hold(sql, submission_id(), artifact_key); });
}

void Job::succeed() const {
  fenced([&](store::Sql& sql) {
    store::end_job(sql, submission_id());
    const std::string why = "every stage passed";
    if (!make_transition(sql, {submission_id(),
                               Status::Pending,
                               Status::Deployed,
                               clock_->now(),
                               why,
                               {kActor, why}})) {
      log(sql, Level::Info, "evaluation passed");
    }
  });
}

void Job::fail(ErrorKind kind, std::string_view message) const {
  if (!is_retryable(kind) || attempt() >= kMaxAttempts) return fail_for_good(kind, message);
  fenced([&](store::Sql& sql) {
    const Seconds wait(attempt() * attempt());
    store::release_job(sql, claim_, after(clock_->now(), wait), attempt());
    // The stage's name keeps the same failure in two stages from counting as one line.
    const Failure failure = get_submission(sql, submission_id()).outcome.interrupt({});
    log(sql, Level::Warning,
        fmt::format("attempt {} of {} at {} failed, trying again in {} s: {}", attempt(),
                    kMaxAttempts, failure.stage ? to_string(*failure.stage) : "the job",
                    wait.count(), message));
  });
}

void Job::fail_for_good(ErrorKind kind, std::string_view message) const {
  const std::string why(message);
  fenced([&](store::Sql& sql) {
    store::end_job(sql, submission_id());
    Outcome outcome = get_submission(sql, submission_id()).outcome;
    const Failure failure = outcome.interrupt({.kind = kind, .message = why});
    if (make_transition(sql, {submission_id(),
                              Status::Pending,
                              Status::Failed,
                              clock_->now(),
                              why,
                              {kActor, why},
                              Level::Error})) {
      outcome.failure = failure;
    } else {
      log(sql, Level::Error, "evaluation failed: " + why);
    }
    write(sql, outcome);
  });
}

void Job::hand_back() const {
  store::release_job(*database_, claim_, clock_->now(), attempt() - 1);
}

void Job::fenced(const std::function<void(store::Sql&)>& work) const {
  database_->transact([&](store::Sql& sql) {
    if (!store::extend_lease(sql, claim_, after(clock_->now(), lease_))) throw JobLost();
    work(sql);
  });
}

void Job::write(store::Sql& sql, const Outcome& outcome) const {
  store::save_outcome(sql, submission_id(), outcome);
  for (const Pin* pin : {&outcome.model, &outcome.reward}) {
    if (!pin->artifact.empty()) store::hold(sql, submission_id(), pin->artifact);
  }
}

bool Job::log(store::Sql& sql, Level level, std::string_view entry) const {
  if (store::job_has_logged(sql, submission_id(), entry)) return false;
  store::append_log(sql, submission_id(), {clock_->now(), level, std::string(entry)});
  return true;
}

}  // namespace paddock::lifecycle
