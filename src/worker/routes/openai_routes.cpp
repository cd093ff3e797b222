#include <nlohmann/json.hpp>

#include "worker/routes/routes.h"

namespace paddock::worker {
namespace {

using protocol::OpenAiApi;

http::Reply complete(Service& service, OpenAiApi api, http::Call& call) {
  protocol::OpenAiRequest asked =
      protocol::parse_openai_request(api, call.json(), protocol::openai_defaults(api));
  protocol::OpenAiWriter writer(asked, asked.model.empty() ? service.listing().name : asked.model);
  if (!asked.request.stream) {
    return http::json_reply(writer.whole(service.answer(std::move(asked.request), call)));
  }
  return service.stream(
      std::move(asked.request), call,
      [writer](const protocol::ReplyEvent& event) mutable { return writer.events(event); });
}

http::Reply list_models(Service& service, http::Call& /*call*/) {
  return http::json_reply(protocol::model_list({&service.listing(), 1}));
}

// This is KServe V1's test of readiness too.
http::Reply show_model(Service& service, http::Call& call) {
  service.models();
  protocol::ListedModel model = service.listing();
  model.name = call.parameter("name");
  return http::json_reply(to_json(model));
}

}  // namespace

void add_openai_routes(http::Routes& routes, Service& service) {
  const auto add = [&](const char* method, const std::string& path, auto handler, auto... bound) {
    for (const char* prefix : {"", "/openai"}) {
      routes.add(method, prefix + path,
                 service.keyed(std::bind_front(handler, std::ref(service), bound...)));
    }
  };
  add("POST", "/v1/chat/completions", complete, OpenAiApi::Chat);
  add("POST", "/v1/completions", complete, OpenAiApi::Completions);
  add("GET", "/v1/models", list_models);
  add("GET", "/v1/models/{name...}", show_model);
}

}  // namespace paddock::worker
