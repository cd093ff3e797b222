#include "server/deploy/kube/progress_watch.h"

#include "base/log.h"

namespace paddock::deploy::kube {

ProgressWatch::ProgressWatch(std::string subject, Seconds timeout, Seconds interval,
                             const std::optional<ClusterWork>& cluster_work)
    : subject_(std::move(subject)),
      timeout_(timeout),
      interval_(interval),
      on_wait_(cluster_work ? cluster_work->on_wait : nullptr),
      max_wait_(cluster_work ? cluster_work->max_wait : std::nullopt) {}

bool ProgressWatch::reach(const std::function<void()>& call) {
  try {
    call();
    last_trouble_.clear();
    return true;
  } catch (const Error& error) {
    if (!is_retryable(error.kind())) throw;
    if (last_trouble_ != error.what()) log::debug("{}: {}", subject_, error.what());
    last_trouble_ = error.what();
    return false;
  }
}

void ProgressWatch::await(const std::string& what) {
  const bool is_queued = !what.empty();
  if (is_queued && !on_wait_) fail(ErrorKind::Unavailable, "{} is waiting for {}", subject_, what);
  if (!is_queued_) queued_.restart();
  if (is_queued && is_queued_ && max_wait_ && queued_.elapsed() >= *max_wait_) {
    fail(ErrorKind::Unavailable, "{} waited {:g} s for {}", subject_, max_wait_->count(), what);
  }
  if (is_queued || is_queued_) note_progress();
  if (is_queued != is_queued_) on_wait_(what);
  is_queued_ = is_queued;
}

std::optional<Error> ProgressWatch::stall() const {
  if (idle_.elapsed() <= timeout_) return std::nullopt;
  return Error(ErrorKind::Unavailable,
               fmt::format("{} made no progress for {:g} s and was given up{}{}", subject_,
                           timeout_.count(), last_trouble_.empty() ? "" : ": ", last_trouble_));
}

void ProgressWatch::pause(const std::stop_token& stop) const {
  if (!sleep_for(interval_, stop)) fail(ErrorKind::Unavailable, "{} was stopped", subject_);
}

}  // namespace paddock::deploy::kube
