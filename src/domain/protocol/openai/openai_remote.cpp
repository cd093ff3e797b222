#include "domain/protocol/openai/openai_remote.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

#include "base/json/json_values.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "domain/chat/fields.h"
#include "domain/protocol/bounded_numbers.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/openai/chat_fields.h"
#include "domain/protocol/openai/response_format.h"

namespace paddock::protocol {
namespace {

constexpr size_t kMaxStops = 4;  // OpenAI's limit

void add_prompt(Json& body, const ReplyRequest& request) {
  if (const auto* conversation = std::get_if<chat::Conversation>(&request.input)) {
    body["messages"] = to_json(*conversation)["messages"];
    if (request.logprobs) body.update({{"logprobs", true}, {"top_logprobs", *request.logprobs}});
    return;
  }
  const auto* text = std::get_if<std::string>(&request.input);
  body["prompt"] =
      text != nullptr ? Json(*text) : Json(std::get<std::vector<Token>>(request.input));
  if (request.logprobs) body["logprobs"] = *request.logprobs;
}

void add_requirements(Json& body, const ReplyRequest& request) {
  for (const chat::ParamField& field : chat::param_fields()) {
    if (field.group != chat::ParamField::Group::SamplerOption) continue;
    const Json value = field.value_in(request.params);
    const double strength = field.name.starts_with("dry_") ? request.params.dry_multiplier
                                                           : request.params.xtc_probability;
    if (strength != 0 && value != field.default_value()) body[field.name] = value;
  }
  if (request.json_schema) body["response_format"] = response_format_for(*request.json_schema);
  if (!body.contains("messages")) return;
  Json kwargs = request.prompt_options.template_kwargs.json();
  // More servers know this name, and to them it switches thinking on.
  if (kwargs.contains("reasoning_effort") && request.prompt_options.wants_thinking()) {
    body["reasoning_effort"] = kwargs["reasoning_effort"];
    for (const char* name : {"reasoning_effort", "enable_thinking"}) kwargs.erase(name);
  }
  if (!kwargs.empty()) body["chat_template_kwargs"] = std::move(kwargs);
  if (request.prompt_options.continues_last_turn) {
    body.update({{"continue_final_message", true}, {"add_generation_prompt", false}});
  }
}

void add_extensions(Json& body, const ReplyRequest& request) {
  for (const chat::ParamField& field : chat::param_fields()) {
    if (field.group != chat::ParamField::Group::SamplerExtension) continue;
    const Json value = field.value_in(request.params);
    body[field.name] = value;
    if (!field.llama_server_name.empty()) body[field.llama_server_name] = value;
  }
  if (request.ignore_eos) body["ignore_eos"] = true;
  if (!request.cache_prompt) body["cache_prompt"] = false;
}

TokenLogprob parse_token(const Json& entry) {
  constexpr double kImpossible = -9999;  // OpenAI's value: JSON has no minus infinity
  const Json& logprob = entry.at("logprob");
  return {as_count(member(entry, "id")).value_or(-1),
          as_byte_string(member(entry, "bytes")).value_or(entry.at("token").get<std::string>()),
          logprob.is_null() ? kImpossible : std::clamp(logprob.get<double>(), kImpossible, 0.0)};
}

// A chat has a list of entries and a raw completion has parallel lists, but some servers mix them
// up.
std::vector<Prediction> parse_remote_logprobs(const Json& logprobs) {
  std::vector<Prediction> predictions;
  for (const Json& entry : member(logprobs, "content")) {
    Prediction& prediction = predictions.emplace_back(parse_token(entry));
    for (const Json& other : member(entry, "top_logprobs")) {
      prediction.top.push_back(parse_token(other));
    }
  }
  if (!predictions.empty()) return predictions;

  const Json& tokens = member(logprobs, "tokens");
  const Json& tops = member(logprobs, "top_logprobs");
  for (size_t i = 0; i < tokens.size(); ++i) {
    Prediction& prediction = predictions.emplace_back(
        parse_token({{"token", tokens.at(i)}, {"logprob", logprobs.at("token_logprobs").at(i)}}));
    if (i >= tops.size()) continue;
    for (const auto& other : tops.at(i).items()) {
      prediction.top.push_back(parse_token({{"token", other.key()}, {"logprob", other.value()}}));
    }
    std::ranges::stable_sort(prediction.top, std::greater(), &TokenLogprob::logprob);
  }
  return predictions;
}

int64_t count_in(const Json& object, std::string_view name) {
  return as_count(member(object, name)).value_or(0);
}

}  // namespace

std::string route_url(std::string_view given, std::string_view route) {
  const Url url = parse_url(given);
  std::string_view base = url.path;
  for (const std::string_view ending : {"/", "/chat/completions", "/completions"}) {
    if (base.ends_with(ending)) base.remove_suffix(ending.size());
  }
  return resolve_url(given, fmt::format("{}/{}{}{}", url.path == "/" ? "/v1" : base, route,
                                        url.query.empty() ? "" : "?", url.query));
}

Json remote_body(const ReplyRequest& request, std::string_view model, Dialect dialect,
                 LimitName limit_name) {
  const chat::GenerationParams& params = request.params;
  const bool is_bare = dialect == Dialect::Bare;
  Json body = Json::object();
  if (!is_bare || params.temperature != 1) body["temperature"] = params.temperature;
  if (!is_bare || params.top_p != 1) body["top_p"] = params.top_p;
  if (!model.empty()) body["model"] = model;
  add_prompt(body, request);
  add_requirements(body, request);
  if (params.max_output_tokens < chat::kMaxTokens) {
    const bool is_renamed =
        limit_name == LimitName::MaxCompletionTokens && body.contains("messages");
    body[is_renamed ? "max_completion_tokens" : "max_tokens"] = params.max_output_tokens;
  }
  if (params.presence_penalty != 0) body["presence_penalty"] = params.presence_penalty;
  if (params.frequency_penalty != 0) body["frequency_penalty"] = params.frequency_penalty;
  if (params.stopping_words && !is_bare) {
    for (const std::string& word : *params.stopping_words | std::views::take(kMaxStops)) {
      body["stop"].push_back(word);
    }
  }
  for (const auto& [token, bias] : request.logit_bias) {
    body["logit_bias"][std::to_string(token)] = bias;
  }
  if (request.stream) body["stream"] = true;
  if (dialect >= Dialect::Minimal) return body;

  if (request.seed) body["seed"] = *request.seed;
  if (request.stream) body["stream_options"] = {{"include_usage", true}};
  if (dialect == Dialect::Extended) add_extensions(body, request);
  return body;
}

RemotePiece parse_remote_piece(std::string_view data) try {
  const Json json = parse_json(data, "its answer");
  if (!member(json, "error").is_null()) {
    throw Error(ErrorKind::Unavailable, parse_error(500, data).what());
  }
  RemotePiece piece;
  if (const Json& usage = member(json, "usage"); usage.is_object()) {
    piece.usage = {count_in(usage, "prompt_tokens"),
                   count_in(member(usage, "prompt_tokens_details"), "cached_tokens"),
                   count_in(usage, "completion_tokens")};
  }
  if (piece.usage ? member(json, "choices").empty() : json.at("choices").empty()) return piece;

  const Json& choice = json.at("choices").at(0);
  for (const Json* text : {&member(choice, "text"), &member(member(choice, "delta"), "content"),
                           &member(member(choice, "message"), "content")}) {
    if (text->is_string()) piece.text = text->get<std::string>();
  }
  for (const char* name : {"reasoning", "reasoning_content"}) {
    const Json& thought =
        member(member(choice, choice.contains("delta") ? "delta" : "message"), name);
    if (thought.is_string()) piece.reasoning = thought.get<std::string>();
  }
  piece.logprobs = parse_remote_logprobs(member(choice, "logprobs"));
  if (const Json& reason = member(choice, "finish_reason"); reason.is_string()) {
    piece.finish = reason == "length" ? Finish::Length : Finish::Stop;
  }
  return piece;
} catch (const Json::exception&) {
  fail(ErrorKind::Invalid, "its answer is not an OpenAI completion: {}", excerpt(data, 200));
}

}  // namespace paddock::protocol
