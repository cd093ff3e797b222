#include <nlohmann/json.hpp>

#include <algorithm>

#include "domain/chat/fields.h"
#include "domain/protocol/openai/chat_fields.h"
#include "domain/protocol/openai/openai.h"
#include "domain/protocol/openai/request_fields.h"

namespace paddock::protocol {
namespace {

// Ignoring one of these would give an answer that looks right and is not.
void refuse_unsupported(FieldReader& fields) {
  const auto refuse = [&](std::string_view name, const Json& harmless) {
    const Json* given = fields.find(name);
    if (given == nullptr || *given == harmless) return;
    fields.complain(name, "is not supported; leave it out");
  };
  refuse("tools", Json::array());
  refuse("functions", Json::array());
  refuse("response_format", {{"type", "text"}});
  refuse("modalities", Json::array({"text"}));
  refuse("echo", false);
  refuse("suffix", "");
}

void read_params(FieldReader& fields, chat::GenerationParams& params) {
  for (const chat::ParamField& field : chat::param_fields()) {
    if (field.is_for_sampler()) field.read(fields, params);
  }
  if (params.top_k == -1) params.top_k = 0;  // vLLM's clients switch it off with -1
  fields.read("best_of", params.best_of);
  fields.read("trim_to_sentence", params.trim_to_sentence);
  if (fields.read("stop", params.stopping_words)) std::erase(*params.stopping_words, "");
  for (const std::string_view name : {"max_tokens", "max_completion_tokens"}) {
    int64_t max = 0;
    if (!fields.read(name, max)) continue;
    if (max < 1) fields.complain(name, fmt::format("must be 1 or more, not {}", max));
    params.max_output_tokens = static_cast<int>(std::clamp<int64_t>(max, 1, chat::kMaxTokens));
  }
  chat::validate(params, fields.problems());
}

void read_chat(FieldReader& fields, ReplyRequest& request) {
  request.input = read_conversation(fields);
  if (const Json* messages = fields.find("messages"); messages == nullptr || messages->empty()) {
    fields.complain("messages", "is required, with at least one message");
  }
  bool wants_logprobs = false;
  fields.read("logprobs", wants_logprobs);
  if (wants_logprobs) request.logprobs = 0;
  read_top_logprobs(fields, "top_logprobs", request);
  if (wants_logprobs) return;
  if (request.logprobs > 0) fields.complain("top_logprobs", "needs \"logprobs\": true");
  request.logprobs.reset();
}

}  // namespace

ReplyRequest openai_defaults(OpenAiApi api) {
  return {.params = {.top_k = 0,
                     .max_input_tokens = chat::kMaxTokens,
                     .max_output_tokens = api == OpenAiApi::Chat ? chat::kMaxTokens : 16,
                     .best_of = 1}};
}

std::string requested_model(const Json& body) {
  Problems problems;
  std::string model;
  FieldReader(body, problems).require("model", model);
  problems.raise("request");
  return model;
}

OpenAiRequest parse_openai_request(OpenAiApi api, const Json& body, ReplyRequest defaults) {
  OpenAiRequest parsed{.api = api, .request = std::move(defaults)};
  ReplyRequest& request = parsed.request;
  Problems problems;
  FieldReader fields(body, problems);
  fields.read("model", parsed.model);
  fields.read("user", parsed.user);
  fields.nested("stream_options").read("include_usage", parsed.include_usage);
  if (api == OpenAiApi::Chat) {
    read_chat(fields, request);
  } else {
    read_raw_prompt(fields, "prompt", request);
    read_top_logprobs(fields, "logprobs", request);
  }
  read_sampling_options(fields, request);
  request.params.best_of = std::max(request.params.best_of, request.n);
  read_params(fields, request.params);
  check_best_of(fields, request);
  refuse_unsupported(fields);
  problems.raise("request");
  return parsed;
}

}  // namespace paddock::protocol
