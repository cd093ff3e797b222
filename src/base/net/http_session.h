#pragma once

#include <atomic>

#include "base/net/http_server.h"
#include "base/net/request_memory.h"
#include "base/net/sockets.h"

namespace paddock::http {

// What a server's sessions share.
struct SessionContext {
  const Routes& routes;
  const ServerOptions& options;
  RequestBudgets& budgets;
  const net::CancelSignal& closing;
  const std::atomic<bool>& is_crowded;  // a client waits for a connection to end
};

// Answers one connection's requests until the client is done, a request fails or `closing` is
// cancelled. `options.failure_reply` must be set.
void run_session(net::Connection& connection, const SessionContext& context);

}  // namespace paddock::http
