#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "domain/protocol/openai/chat_fields.h"
#include "domain/protocol/openai/request_fields.h"
#include "domain/protocol/reply_json.h"

namespace paddock::protocol {

Json to_json(const ReplyRequest& request) {
  Json json;
  if (const auto* conversation = std::get_if<chat::Conversation>(&request.input)) {
    json = to_json(*conversation);
  } else if (const auto* text = std::get_if<std::string>(&request.input)) {
    json["raw_prompt"] = *text;
  } else {
    json["raw_prompt"] = std::get<std::vector<Token>>(request.input);
  }
  json["formatter"] = to_json(request.formatter);
  json["reward_formatter"] = to_json(request.reward_formatter);
  json["generation_params"] = to_json(request.params);
  // A worker of an earlier release, as a cluster may still run, would refuse the name.
  if (!request.params.trim_to_sentence) json["generation_params"].erase("trim_to_sentence");
  json["n"] = request.n;
  if (request.seed) json["seed"] = *request.seed;
  if (request.logprobs) json["logprobs"] = *request.logprobs;
  for (const auto& [token, bias] : request.logit_bias) {
    json["logit_bias"][std::to_string(token)] = bias;
  }
  json["ignore_eos"] = request.ignore_eos;
  if (request.keeps_default_stops) json["keeps_default_stops"] = true;
  json["cache_prompt"] = request.cache_prompt;
  json["stream"] = request.stream;
  return json;
}

ReplyRequest parse_reply_request(const Json& body, ReplyRequest defaults) {
  ReplyRequest request = std::move(defaults);
  Problems problems;
  FieldReader fields(body, problems);
  if (fields.find("raw_prompt") != nullptr) {
    read_raw_prompt(fields, "raw_prompt", request);
  } else {
    request.input = read_conversation(fields);
    if (fields.find("messages") == nullptr && fields.find("chat_history") == nullptr) {
      problems.add("", "give chat_history, messages or raw_prompt");
    }
  }
  read_formatter(fields, "formatter", request.formatter);
  read_formatter(fields, "reward_formatter", request.reward_formatter);
  read_sampling_options(fields, request);
  fields.read("keeps_default_stops", request.keeps_default_stops);
  read_top_logprobs(fields, "logprobs", request);
  request.params.best_of = std::max(request.params.best_of, request.n);
  read_generation_params(fields, request.params);
  check_best_of(fields, request);
  fields.refuse_unknown();
  problems.raise("request");
  return request;
}

}  // namespace paddock::protocol
