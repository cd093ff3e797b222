#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/net/http_routes.h"
#include "base/os/files.h"

namespace paddock::http {

// What a client is told when its request fails.
struct Failure {
  int status = 500;
  ErrorKind kind = ErrorKind::Internal;
  std::string message;
};

// A request whose reply has been sent.
struct Served {
  const Call& call;
  std::string_view pattern;  // empty if no route fitted
  int status;
  std::chrono::duration<double> took;
};

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 0;  // 0 takes any free port

  uint64_t max_body_size = uint64_t{8} << 20U;

  // Each has a thread and about 80 kB. While a further one waits its turn, the others are closed
  // after their next reply, or if they are idle.
  size_t max_connections = 2048;

  // What all requests under way may take together. Past a tenant's share, its requests wait.
  uint64_t request_memory = uint64_t{300} << 20U;

  // A request must arrive within this long, plus a second for every 16 kB of it, and a reply may
  // stall for as long.
  std::chrono::milliseconds request_timeout = std::chrono::seconds(10);

  // PEM files. With both, the server speaks TLS alone.
  Path certificate;
  Path private_key;

  // Writes the reply for a failure on `path`. The server sets its status and, for Busy, adds
  // Retry-After unless it is there. The default is {"error": {"message", "type"}}.
  std::function<Reply(std::string_view path, const Failure&)> failure_reply;

  // For metrics and logs. Runs on many threads at once.
  std::function<void(const Served&)> on_served;
};

// Listens from the moment it is made. Throws Invalid for a host that is not this machine's or an
// unusable certificate, and Unavailable for a port that is in use.
class Server {
 public:
  Server(Routes routes, ServerOptions options = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();  // stops with no grace

  int port() const;
  std::string url() const;  // such as "http://127.0.0.1:8470"

  // Takes no more requests, gives those under way `grace` to finish, then cuts their connections
  // and waits for their handlers to return. Not to be called from a handler.
  void stop(std::chrono::milliseconds grace);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock::http
