#pragma once

#include <functional>

#include "base/net/http_routes.h"
#include "worker/service.h"

namespace paddock::worker {

// What `answer` gives, which is JSON or an event stream. If the caller asks for heartbeats, it runs
// on a second thread, and they are sent as protocol/heartbeat.h says.
http::Reply with_heartbeats(Service& service, const http::Call& call,
                            std::function<http::Reply()> answer);

}  // namespace paddock::worker
