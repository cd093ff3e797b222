#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>

#include "server/lifecycle/jobs/job.h"
#include "server/lifecycle/jobs/periodic.h"

namespace paddock::lifecycle {

// Takes free jobs from the database and runs each on a thread, renewing its lease meanwhile. It
// fails a job that its watchdog gives up, whether or not the work returns. Its destructor stops the
// work and hands the jobs back.
class JobRunner {
 public:
  // Returns if the job succeeded and throws if not. It must end soon after a stop is requested,
  // which happens when the job is lost or the runner is destroyed.
  using Work = std::function<void(const Job&, const std::stop_token&)>;

  struct Options {
    int max_at_once = 1;

    // If false, it takes only the jobs that it is offered: a server that lives for one command
    // should not start on another's work.
    bool takes_any = true;

    Seconds lease = Job::kLease;
    Watchdog::Limits limits;

    // Work that has not ended this long after a stop no longer counts as running.
    Seconds stop_timeout{10};

    std::function<void()> after_attempt;  // on the attempt's thread, once its end is recorded
  };

  JobRunner(store::Database& database, const Clock& clock, Work work, Options options);
  JobRunner(const JobRunner&) = delete;
  JobRunner& operator=(const JobRunner&) = delete;
  ~JobRunner();

  // Tells it that this submission's job has changed, so that it need not find out by polling.
  void offer(const std::string& submission_id);

 private:
  struct Running {
    explicit Running(Job claimed) : job(std::move(claimed)) {}

    Job job;
    Stopwatch since_renewal;
    Stopwatch since_look;
    std::optional<Stopwatch> since_stop;
    std::atomic<bool> finished = false;
    std::jthread thread;
  };

  void tend_running();
  bool may_go_on(Running& running) const;
  bool is_stuck(const Running& running) const;
  void take_free();
  bool may_take(const std::string& submission_id);
  void attempt(const Job& job, const std::stop_token& stop) const;
  void tidy_up() const;

  store::Database& database_;
  const Clock& clock_;
  Work work_;
  Options options_;

  std::mutex mutex_;
  std::set<std::string> offered_;

  std::list<Running> running_;  // the loop's alone
  Periodic loop_;
};

}  // namespace paddock::lifecycle
