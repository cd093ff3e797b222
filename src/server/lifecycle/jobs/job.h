#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "domain/submission/record.h"
#include "server/lifecycle/jobs/watchdog.h"
#include "server/store/operations/jobs.h"

namespace paddock::lifecycle {

// What a Job throws once it is no longer ours: it was cancelled, or its lease ran out and another
// server has it. Nothing has been written.
class JobLost : public Error {
 public:
  JobLost() : Error(ErrorKind::Unavailable, "the job was cancelled or taken over") {}
};

// One attempt at a submission's pipeline, held under a lease. Every write checks the lease's token
// in its own transaction, so a holder that was presumed dead changes nothing. Copies are the same
// attempt, and any thread may use one.
class Job {
 public:
  static constexpr Seconds kLease{12};
  static constexpr int kMaxAttempts = 3;  // at one stage

  // Nothing if the job is held, waiting out a backoff, or over.
  static std::optional<Job> claim(store::Database& database, const Clock& clock,
                                  std::string_view submission_id, Seconds lease = kLease);

  const std::string& submission_id() const { return claim_.submission_id; }
  const std::string& hub_token() const { return claim_.hub_token; }
  int attempt() const { return shared_->attempt; }
  submission::Record record() const;
  Watchdog& watchdog() const { return shared_->watchdog; }

  // Both are false once the job is lost.
  bool is_held() const;
  bool renew() const;

  // Also holds the artifacts that the outcome names, so that nobody removes them.
  void save(const submission::Outcome& outcome) const;

  // The same with a log line. False if the line was left out, since this job has logged it before.
  bool save(const submission::Outcome& outcome, submission::Level level,
            std::string_view log_entry) const;

  // The same, in one transaction with `also_write`. The next stage has all its attempts.
  void end_stage(const submission::Outcome& outcome, std::string_view log_entry,
                 const std::function<void(store::Sql&)>& also_write) const;

  void hold(std::string_view artifact_key) const;

  // Each of these ends the attempt.
  void succeed() const;

  // A transient failure is tried again after a wait, up to kMaxAttempts. Otherwise a pending
  // submission fails; one that was being evaluated again goes on serving.
  void fail(ErrorKind kind, std::string_view message) const;
  void fail_for_good(ErrorKind kind, std::string_view message) const;

  // For a server that is stopping: the next may go on at once, and no attempt is spent.
  void hand_back() const;

 private:
  struct Shared {
    std::atomic<int> attempt;
    Watchdog watchdog;
  };

  Job(store::Database& database, const Clock& clock, store::JobClaim claim, Seconds lease);

  void fenced(const std::function<void(store::Sql&)>& work) const;
  void write(store::Sql& sql, const submission::Outcome& outcome) const;
  bool log(store::Sql& sql, submission::Level level, std::string_view entry) const;

  store::Database* database_;
  const Clock* clock_;
  store::JobClaim claim_;
  Seconds lease_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace paddock::lifecycle
