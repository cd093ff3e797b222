#include <nlohmann/json.hpp>

#include "domain/protocol/kserve.h"
#include "worker/routes/routes.h"

namespace paddock::worker {
namespace {

http::Reply predict(Service& service, http::Call& call) {
  const Json body = call.json();
  const auto requests = protocol::parse_predict_request(body, reply_defaults());
  return http::json_reply(protocol::predict_response(body, service.answer(requests, call)));
}

http::Reply infer(Service& service, http::Call& call) {
  // Its elements may be JSON too, so it is counted as if all of it were the smallest values.
  constexpr uint64_t kBytesPerByte = 64;
  call.reserve_memory(kBytesPerByte * call.body().size());
  const auto [id, requests] = protocol::parse_infer_request(
      call.body(), call.header("Inference-Header-Content-Length"), reply_defaults());
  return http::json_reply(
      protocol::infer_response(call.parameter("name"), id, service.answer(requests, call)));
}

http::Handler always(const Json& body) {
  return [reply = http::json_reply(body)](http::Call&) { return reply; };
}

}  // namespace

void add_kserve_routes(http::Routes& routes, Service& service) {
  routes.add("GET", "/", always({{"status", "alive"}}));
  routes.add("POST", "/v1/models/{name}:predict",
             service.keyed(std::bind_front(predict, std::ref(service))));

  routes.add("GET", "/v2/health/live", always({{"live", true}}));
  routes.add("GET", "/v2/health/ready", [&](http::Call&) {
    service.models();
    return http::json_reply({{"ready", true}});
  });
  routes.add("GET", "/v2", service.keyed(always(protocol::server_metadata())));
  routes.add("GET", "/v2/models",
             service.keyed(always({{"models", Json::array({service.listing().name})}})));
  for (const std::string model : {"/v2/models/{name}", "/v2/models/{name}/versions/{version}"}) {
    routes.add("GET", model, service.keyed([](http::Call& call) {
      return http::json_reply(protocol::model_metadata(call.parameter("name")));
    }));
    routes.add("GET", model + "/ready", service.keyed([&](http::Call& call) {
      service.models();
      return http::json_reply({{"name", call.parameter("name")}, {"ready", true}});
    }));
    routes.add("POST", model + "/infer", service.keyed(std::bind_front(infer, std::ref(service))));
  }
}

bool is_kserve_path(std::string_view path) {
  return path.starts_with("/v2") || path.starts_with("/v1/models/");
}

}  // namespace paddock::worker
