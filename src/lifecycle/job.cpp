#include "lifecycle/job.h"

#include "lifecycle/submissions.h"
#include "store/holdings.h"
#include "store/submissions.h"

namespace paddock::lifecycle {

using namespace submission;

std::optional<Job> Job::claim(store::Database& database, const Clock& clock,
                              std::string_view submission_id) {
  const Time now = clock.now();
  auto claim = store::claim_job(database, submission_id, now, after(now, kLease));
  if (!claim) return std::nullopt;
  return Job(database, clock, std::move(*claim));
}

Record Job::record() const { return get_submission(*database_, submission_id()); }

bool Job::is_held() const { return store::holds_job(*database_, claim_); }

bool Job::renew() const {
  return store::extend_lease(*database_, claim_, after(clock_->now(), kLease));
}

void Job::save(const Outcome& outcome) const {
  fenced([&](store::Sql& sql) { write(sql, outcome); });
}

void Job::save(const Outcome& outcome, Level level, std::string_view log_entry) const {
  fenced([&](store::Sql& sql) {
    write(sql, outcome);
    log(sql, level, log_entry);
  });
}

void Job::succeed() const {
  fenced([&](store::Sql& sql) {
    store::end_job(sql, submission_id());
    const bool is_new = store::swap_status(sql, submission_id(), Status::Pending, Status::Deployed);
    log(sql, Level::Info, is_new ? "pending -> deployed: every stage passed" : "evaluation passed");
  });
}

void Job::fail(ErrorKind kind, std::string_view message) const {
  fenced([&](store::Sql& sql) {
    Outcome outcome = get_submission(sql, submission_id()).outcome;
    if (is_retryable(kind) && attempt() < kMostAttempts) {
      const Seconds wait(attempt() * attempt());
      store::release_job(sql, claim_, after(clock_->now(), wait), attempt());
      log(sql, Level::Warning,
          fmt::format("attempt {} of {} failed, trying again in {} s: {}", attempt(), kMostAttempts,
                      wait.count(), message));
      return;
    }

    store::end_job(sql, submission_id());
    const Failure failure = outcome.interrupt({.kind = kind, .message = std::string(message)});
    const bool is_new = store::swap_status(sql, submission_id(), Status::Pending, Status::Failed);
    if (is_new) outcome.failure = failure;
    write(sql, outcome);
    log(sql, Level::Error,
        fmt::format("{}: {}", is_new ? "pending -> failed" : "evaluation failed", message));
  });
}

void Job::hand_back() const {
  store::release_job(*database_, claim_, clock_->now(), attempt() - 1);
}

void Job::fenced(const std::function<void(store::Sql&)>& work) const {
  database_->transact([&](store::Sql& sql) {
    if (!store::extend_lease(sql, claim_, after(clock_->now(), kLease))) throw JobLost();
    work(sql);
  });
}

void Job::write(store::Sql& sql, const Outcome& outcome) const {
  store::save_outcome(sql, submission_id(), outcome);
  for (const Pin* pin : {&outcome.model, &outcome.reward}) {
    if (!pin->artifact.empty()) store::hold(sql, submission_id(), pin->artifact);
  }
}

void Job::log(store::Sql& sql, Level level, std::string_view entry) const {
  store::append_log(sql, submission_id(), {clock_->now(), level, std::string(entry)});
}

}  // namespace paddock::lifecycle
