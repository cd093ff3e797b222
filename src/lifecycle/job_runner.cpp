#include "lifecycle/job_runner.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace paddock::lifecycle {
namespace {

constexpr Seconds kPollInterval{0.5};

}  // namespace

JobRunner::JobRunner(store::Database& database, const Clock& clock, Work work, Options options)
    : database_(database),
      clock_(clock),
      work_(std::move(work)),
      options_(options),
      loop_("running jobs", kPollInterval, [this] {
        tend_running();
        take_free();
      }) {}

JobRunner::~JobRunner() {
  loop_.stop();
  for (Running& running : running_) running.thread.request_stop();
  running_.clear();
}

void JobRunner::offer(const std::string& submission_id) {
  if (!options_.takes_any) {
    const std::scoped_lock lock(mutex_);
    offered_.insert(submission_id);
  }
  loop_.wake();
}

void JobRunner::tend_running() {
  running_.remove_if([](const Running& running) { return running.finished.load(); });
  for (Running& running : running_) {
    const bool is_due = running.since_renewal.elapsed() > Job::kLease / 4;
    if (!(is_due ? running.job.renew() : running.job.is_held())) running.thread.request_stop();
    if (is_due) running.since_renewal.restart();
  }
}

void JobRunner::take_free() {
  for (const std::string& id : store::free_jobs(database_, clock_.now())) {
    if (std::cmp_greater_equal(running_.size(), options_.most_at_once)) return;
    if (!may_take(id)) continue;
    std::optional<Job> job = Job::claim(database_, clock_, id);
    if (!job) continue;

    Running& running = running_.emplace_back(std::move(*job));
    running.thread = std::jthread([this, &running](const std::stop_token& stop) {
      try {
        attempt(running.job, stop);
      } catch (const JobLost&) {
        log::debug("{}: its job is no longer ours", running.job.submission_id());
      } catch (const std::exception& error) {
        // The lease will run out, and the job be tried again.
        log::error("{}: cannot record how its job ended: {}", running.job.submission_id(),
                   error.what());
      }
      running.finished = true;
      loop_.wake();
    });
  }
}

bool JobRunner::may_take(const std::string& submission_id) {
  const auto is_winding_down = [&](const Running& running) {
    return running.job.submission_id() == submission_id;
  };
  if (std::ranges::any_of(running_, is_winding_down)) return false;
  const std::scoped_lock lock(mutex_);
  return options_.takes_any || offered_.contains(submission_id);
}

void JobRunner::attempt(const Job& job, const std::stop_token& stop) const {
  try {
    if (job.attempt() > Job::kMostAttempts) {
      fail(ErrorKind::Unavailable,
           "the server died during the last of {} attempts; check its memory and its log, then "
           "redeploy",
           Job::kMostAttempts);
    }
    work_(job, stop);
  } catch (const std::exception& error) {
    if (stop.stop_requested()) {
      job.hand_back();
    } else {
      job.fail(kind_of(error), error.what());
    }
    return;
  }
  job.succeed();
}

}  // namespace paddock::lifecycle
