#pragma once

#include "base/net/metrics.h"

namespace paddock::worker {

// Whichever engine a worker has.
inline constexpr Metrics::Name kRunningRequests{"paddock_worker_running_requests",
                                                "Requests in the batch"};
inline constexpr Metrics::Name kWaitingRequests{"paddock_worker_waiting_requests",
                                                "Requests in the queue"};

}  // namespace paddock::worker
