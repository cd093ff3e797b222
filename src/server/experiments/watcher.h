#pragma once

#include "server/experiments/queue.h"
#include "server/lifecycle/jobs/leadership.h"
#include "server/lifecycle/jobs/periodic.h"

namespace paddock::experiments {

// Advances the queue while this server leads: every second, or less often once looks take long.
class ExperimentWatcher {
 public:
  ExperimentWatcher(ExperimentQueue& queue, const lifecycle::Leadership& leadership);

 private:
  Stopwatch since_look_;
  Seconds rest_{0};
  lifecycle::Periodic watching_;
};

}  // namespace paddock::experiments
