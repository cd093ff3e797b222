#pragma once

#include "base/http_server.h"
#include "base/sockets.h"

namespace paddock::http {

// Answers one connection's requests until the client is done, a request fails or `closing` rings.
// `options.failure_reply` must be set.
void run_session(net::Connection& connection, const Routes& routes, const ServerOptions& options,
                 const net::Bell& closing);

}  // namespace paddock::http
