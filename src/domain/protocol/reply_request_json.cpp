#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "domain/chat/fields.h"
#include "domain/protocol/openai/chat_fields.h"
#include "domain/protocol/openai/request_fields.h"
#include "domain/protocol/openai/response_format.h"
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
  // Defaults are left out, so that a worker needs to know only the fields that are in use.
  json["generation_params"]["best_of"] = request.params.best_of;
  for (const chat::ParamField& field : chat::param_fields()) {
    const Json value = field.value_in(request.params);
    if (value != field.default_value()) json["generation_params"][field.name] = value;
  }
  const auto& [kwargs, continues_last_turn] = request.prompt_options;
  if (!kwargs.empty()) json["chat_template_kwargs"] = kwargs.json();
  if (continues_last_turn) json["continue_final_message"] = true;
  if (request.json_schema) json["response_format"] = response_format_for(*request.json_schema);
  if (request.scores_prompt) json["prompt_logprobs"] = true;
  if (!request.includes_reasoning) json["include_reasoning"] = false;
  json["n"] = request.n;
  if (request.seed) json["seed"] = static_cast<uint64_t>(*request.seed);  // as -1 means none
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
    fields.read("prompt_logprobs", request.scores_prompt);
  } else {
    request.input = read_conversation(fields);
    read_prompt_options(fields, std::get<chat::Conversation>(request.input),
                        request.prompt_options);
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
  read_response_format(fields, request);
  read_generation_params(fields, request.params);
  check_response_format(fields, request);
  check_best_of(fields, request);
  fields.refuse_unknown();
  problems.raise("request");
  return request;
}

}  // namespace paddock::protocol
