#include "server/experiments/watcher.h"

namespace paddock::experiments {
namespace {

constexpr Seconds kInterval{1};
constexpr double kRestPerWork = 20;

}  // namespace

ExperimentWatcher::ExperimentWatcher(ExperimentQueue& queue,
                                     const lifecycle::Leadership& leadership)
    : watching_("watching experiments", kInterval, [this, &queue, &leadership] {
        if (!leadership.is_leader() || since_look_.elapsed() < rest_) return;
        since_look_.restart();
        queue.advance();
        rest_ = kRestPerWork * since_look_.elapsed();
      }) {}

}  // namespace paddock::experiments
