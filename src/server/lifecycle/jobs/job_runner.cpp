#include "server/lifecycle/jobs/job_runner.h"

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
      options_(std::move(options)),
      loop_("running jobs", std::min(kPollInterval, options_.lease / 4), [this] {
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
    if (running.since_stop || may_go_on(running)) continue;
    running.since_stop.emplace();
    running.thread.request_stop();
  }
}

bool JobRunner::may_go_on(Running& running) const {
  const Job& job = running.job;
  const Seconds passed = std::exchange(running.since_look, {}).elapsed();
  if (const auto verdict = job.watchdog().let_pass(passed, options_.limits)) {
    try {
      verdict->may_retry ? job.fail(ErrorKind::Unavailable, verdict->message)
                         : job.fail_for_good(ErrorKind::Unavailable, verdict->message);
      log::warning("{}: {}", job.submission_id(), verdict->message);
    } catch (const JobLost&) {
      log::debug("{}: its job ended just as it was given up", job.submission_id());
    }
    return false;
  }
  if (running.since_renewal.elapsed() < options_.lease / 4) return job.is_held();
  running.since_renewal.restart();
  return job.renew();
}

bool JobRunner::is_stuck(const Running& running) const {
  return running.since_stop && running.since_stop->elapsed() > options_.stop_timeout;
}

void JobRunner::take_free() {
  const auto is_active = [&](const Running& running) { return !is_stuck(running); };
  for (const std::string& id : store::free_jobs(database_, clock_.now())) {
    if (std::ranges::count_if(running_, is_active) >= options_.max_at_once) return;
    if (!may_take(id)) continue;
    std::optional<Job> job = Job::claim(database_, clock_, id, options_.lease);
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
      tidy_up();
      running.finished = true;
      loop_.wake();
    });
  }
}

bool JobRunner::may_take(const std::string& submission_id) {
  const auto is_winding_down = [&](const Running& running) {
    return running.job.submission_id() == submission_id && !is_stuck(running);
  };
  if (std::ranges::any_of(running_, is_winding_down)) return false;
  const std::scoped_lock lock(mutex_);
  return options_.takes_any || offered_.contains(submission_id);
}

void JobRunner::tidy_up() const try {
  if (options_.after_attempt) options_.after_attempt();
} catch (const std::exception& error) {
  log::warning("cannot tidy up after a job: {}", error.what());
}

void JobRunner::attempt(const Job& job, const std::stop_token& stop) const {
  try {
    if (job.attempt() > Job::kMaxAttempts) {
      fail(ErrorKind::Unavailable,
           "the server died, or could not write its database, during the last of {} attempts; "
           "check its memory, its disk and its log, then redeploy",
           Job::kMaxAttempts);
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
