#include <nlohmann/json.hpp>

#include "domain/protocol/event_stream.h"
#include "domain/protocol/kserve.h"
#include "domain/protocol/reply_json.h"
#include "domain/protocol/tenants/worker_load.h"
#include "worker/routes/heartbeat.h"
#include "worker/routes/routes.h"

namespace paddock::worker {
namespace {

constexpr size_t kMaxTexts = 256;
constexpr size_t kMaxTokenizedBytes = size_t{1} << 20U;
constexpr size_t kTokenizerBytesPerByte = 300;

std::string encode_reply_event(const protocol::ReplyEvent& event) {
  if (const auto* delta = std::get_if<protocol::Delta>(&event)) {
    return protocol::encode_event(to_json(*delta));
  }
  return protocol::encode_event(to_json(std::get<protocol::Reply>(event)))
      .append(protocol::kLastEvent);
}

http::Reply answer(Service& service, http::Call& call) {
  protocol::ReplyRequest request = protocol::parse_reply_request(call.json(), reply_defaults());
  return with_heartbeats(service, call, [&service, &call, request = std::move(request)]() mutable {
    if (request.stream) return service.stream(std::move(request), call, encode_reply_event);
    return http::json_reply(to_json(service.answer(std::move(request), call)));
  });
}

http::Reply score(Service& service, http::Call& call) {
  scoring::Scorer& scorer = service.models().reward_model();
  Json body = call.json();
  const bool are_replies = body.contains("candidates");
  const char* const list = are_replies ? "candidates" : "texts";
  Problems problems;
  FieldReader fields(body, problems);
  std::vector<std::string> texts;
  if (fields.require(list, texts) && (texts.empty() || texts.size() > kMaxTexts)) {
    fields.complain(list, fmt::format("must hold 1 to {} texts, not {}", kMaxTexts, texts.size()));
  }
  if (!are_replies) fields.refuse_unknown();
  problems.raise("request");

  body.erase(list);
  const Queue::Place place = service.models().queue().take_place(tenant_of(call));
  const scoring::HungUp hung_up = [&call] { return call.client_gone(); };
  const std::vector<scoring::Scorer::Logits> logits =
      are_replies ? service.models().score_replies(protocol::parse_instance(body, {}, {}),
                                                   scoring::as_samples(texts), hung_up)
                  : scorer.classify(texts, hung_up);
  Json scores = Json::array();
  for (const auto& row : logits) scores.push_back(scoring::score_of(row));
  return http::json_reply({{"scores", scores}, {"logits", logits}, {"labels", scorer.labels()}});
}

http::Reply judge(Service& service, http::Call& call) {
  scoring::Judge& loaded = service.models().judge();
  protocol::JudgeRequest request = protocol::parse_judge_request(call.json());
  return with_heartbeats(service, call, [&service, &call, &loaded, request = std::move(request)] {
    const Queue::Place place = service.models().queue().take_place(tenant_of(call));
    return http::json_reply(to_json(loaded.judge(request, [&call] { return call.client_gone(); })));
  });
}

http::Reply health(Service& service, http::Call& /*call*/) {
  if (service.is_stuck()) fail(ErrorKind::Unavailable, "the engine is stuck; restart this worker");
  return http::json_reply({{"status", "ok"}});
}

http::Reply tokenize(Service& service, http::Call& call) {
  const Prompter& prompter = service.models().prompter();
  const Json body = call.json();
  if (body.contains("messages") || body.contains("chat_history")) {
    const text::Prompt prompt =
        prompter.prompt(protocol::parse_reply_request(body, reply_defaults()));
    return http::json_reply({{"tokens", prompt.tokens}, {"model_input", prompt.text}});
  }
  Problems problems;
  std::string text;
  FieldReader(body, problems).require("prompt", text);
  if (text.size() > kMaxTokenizedBytes) problems.add("prompt", "is over 1 MiB; send it in parts");
  problems.raise("request");
  call.reserve_memory(kTokenizerBytesPerByte * text.size());
  return http::json_reply({{"tokens", prompter.tokenizer().encode_prompt(text)}});
}

http::Reply load_metric(Service& service, http::Call& /*call*/) {
  Metrics load;
  load.set({protocol::kLoadMetric, "Users' requests that run or wait"},
           static_cast<double>(service.models().queue().users_in_flight()),
           {{"worker", service.listing().name}});
  return http::text_reply(load.render(), std::string(Metrics::kContentType));
}

http::Reply other_traffic(Service& service, http::Call& call) {
  return http::json_reply(to_json(service.models().queue().traffic_beside(tenant_of(call))));
}

}  // namespace

void add_own_routes(http::Routes& routes, Service& service) {
  routes.add("POST", "/reply", service.keyed(std::bind_front(answer, std::ref(service))));
  routes.add("POST", "/score", service.keyed(std::bind_front(score, std::ref(service))));
  routes.add("POST", "/judge", service.keyed(std::bind_front(judge, std::ref(service))));
  routes.add("POST", "/tokenize", service.keyed(std::bind_front(tokenize, std::ref(service))));
  routes.add("GET", "/metrics", service.keyed([&](http::Call&) {
    return http::text_reply(service.metrics().render(), std::string(Metrics::kContentType));
  }));
  routes.add("GET", std::string(protocol::kLoadMetricPath),
             std::bind_front(load_metric, std::ref(service)));
  routes.add("GET", std::string(protocol::kOtherTrafficPath),
             service.keyed(std::bind_front(other_traffic, std::ref(service))));
  routes.add("GET", "/info",
             service.keyed([&](http::Call&) { return http::json_reply(service.describe()); }));
  routes.add("GET", "/healthz", std::bind_front(health, std::ref(service)));
  routes.add("GET", "/readyz", [&](http::Call& call) {
    service.models();
    return health(service, call);
  });
}

}  // namespace paddock::worker
