#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/net/http_server.h"
#include "worker/service.h"

namespace paddock::worker {

struct WorkerOptions {
  std::string host = "127.0.0.1";
  int port = 8080;   // KServe's; 0 takes any
  std::string name;  // empty for default_name(models)
  std::string key;   // empty for none
  ModelOptions models;
};

// Serves one model over HTTP, and holds no state but its prefix cache.
class Worker {
 public:
  // Listens first, so that a port in use is reported at once, and returns when it is ready.
  explicit Worker(const WorkerOptions& options);

  const std::string& name() const { return service_.listing().name; }
  std::string url() const { return server_.url(); }
  const backend::Placement& placement() { return service_.models().placement(); }

  // What `GET /info` gives, with the URL and the port.
  Json describe();

  // Why it can serve no more, if so. Ask often, and end the process with that.
  std::optional<Error> check() { return service_.models().check(); }

  // Takes no more requests, and gives those under way `grace` to finish.
  void stop(std::chrono::milliseconds grace) { server_.stop(grace); }

 private:
  Service service_;
  http::Server server_;
};

}  // namespace paddock::worker
