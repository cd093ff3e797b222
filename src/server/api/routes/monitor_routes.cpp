#include <nlohmann/json.hpp>

#include "server/api/openapi/openapi.h"
#include "server/api/routes.h"

namespace paddock::api {
namespace {

http::Reply alive(Platform&, http::Call&, const Caller&) {
  return http::json_reply({{"status", "ok"}});
}

http::Reply ready(Platform& platform, http::Call& call, const Caller& caller) {
  require_ready(platform);
  return alive(platform, call, caller);
}

http::Reply metrics(Platform& platform, http::Call&, const Caller& caller) {
  return http::text_reply(render_metrics(platform, caller), std::string(Metrics::kContentType));
}

http::Reply description(Platform& platform, http::Call&, const Caller&) {
  return http::json_reply(describe_api(all_routes(platform.settings)));
}

}  // namespace

std::vector<Route> monitor_routes() {
  return {
      {"GET", "/healthz", std::nullopt, "Whether the server runs", "", "Health", alive},
      {"GET", "/readyz", std::nullopt, "Whether it can use its database", "", "Health", ready},
      {"GET", "/metrics", Action::Monitor, "Metrics, for Prometheus", "", "Text", metrics},
      {"GET", "/openapi.json", Action::Monitor, "This description", "", "OpenApi", description},
  };
}

}  // namespace paddock::api
