#include "worker/worker.h"

#include <nlohmann/json.hpp>

#include "domain/protocol/errors.h"
#include "worker/routes/routes.h"

namespace paddock::worker {
namespace {

constexpr Metrics::Name kRequests{"paddock_worker_requests_total", "Requests answered"};

http::Routes all_routes(Service& service) {
  http::Routes routes;
  add_own_routes(routes, service);
  add_openai_routes(routes, service);
  add_kserve_routes(routes, service);
  return routes;
}

http::Reply failure_reply(std::string_view path, const http::Failure& failure) {
  return http::json_reply(is_kserve_path(path)
                              ? Json{{"error", failure.message}}
                              : protocol::error_body(failure.kind, failure.message));
}

http::ServerOptions server_options(const WorkerOptions& options, Metrics& metrics) {
  return {.host = options.host,
          .port = options.port,
          // Twice the server's limit, since the server adds a formatter to the body that it passes
          // on.
          .max_body_size = 2 * http::ServerOptions().max_body_size,
          // Twice the server's too, so that all that one server admits fits one client's share
          // here.
          .request_memory = 2 * http::ServerOptions().request_memory,
          .failure_reply = failure_reply,
          .on_served = [&](const http::Served& served) {
            metrics.count(kRequests, 1,
                          {{"route", std::string(served.pattern)},
                           {"status", std::to_string(served.status)}});
          }};
}

}  // namespace

Worker::Worker(const WorkerOptions& options)
    : service_(options.name.empty() ? default_name(options.models) : options.name, options.key),
      server_(all_routes(service_), server_options(options, service_.metrics())) {
  service_.load(options.models);
}

Json Worker::describe() {
  Json description = service_.describe();
  description.update({{"url", server_.url()}, {"port", server_.port()}});
  return description;
}

}  // namespace paddock::worker
