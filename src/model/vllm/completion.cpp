#include "model/vllm/completion.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/strings.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/event_stream.h"

namespace paddock::vllm {
namespace {

// Writing an event for every token is much of the work of its web server, which has one thread.
constexpr int kTokensPerEvent = 16;

Json body_of(const Completion& completion) {
  const chat::GenerationParams& params = completion.params;
  Json body{{"prompt", completion.prompt},
            {"n", completion.candidates},
            {"max_tokens", completion.max_tokens},
            {"temperature", params.temperature},
            {"top_p", params.top_p},
            {"top_k", params.top_k},
            {"min_p", params.min_p},
            {"presence_penalty", params.presence_penalty},
            {"frequency_penalty", params.frequency_penalty},
            {"repetition_penalty", params.repetition_penalty},
            {"ignore_eos", true},
            {"stop_token_ids", completion.stop_tokens},
            {"return_token_ids", true},
            {"return_tokens_as_token_ids", true},
            {"stream", true},
            {"stream_interval", completion.is_streamed ? 1 : kTokensPerEvent},
            {"stream_options", {{"include_usage", true}}}};
  if (!completion.allowed_tokens.empty()) body["allowed_token_ids"] = completion.allowed_tokens;
  if (completion.seed) body["seed"] = *completion.seed;
  if (completion.top_logprobs) body["logprobs"] = *completion.top_logprobs;
  for (const auto& [token, bias] : completion.logit_bias) {
    body["logit_bias"][std::to_string(token)] = bias;
  }
  return body;
}

float read_logprob(const Json& value) {
  if (value.is_number()) return value;
  fail(ErrorKind::Invalid,
       "the model's logits are not finite numbers; its weights are damaged, or it overflows the "
       "type that vLLM computes in");
}

// From {"token_id:7": -0.5, ...}, which also lists the chosen token, however unlikely that is.
std::vector<WrittenToken::Alternative> read_top(const Json& listed, size_t count) {
  std::vector<WrittenToken::Alternative> top;
  for (const auto& [name, logprob] : listed.items()) {
    const int64_t token = parse_integer(split(name, ':').back()).value();
    top.push_back({static_cast<Token>(token), read_logprob(logprob)});
  }
  std::ranges::sort(top, {},
                    [](const auto& entry) { return std::pair(-entry.logprob, entry.token); });
  top.resize(std::min(top.size(), count));
  return top;
}

class StreamReader {
 public:
  StreamReader(const Completion& completion, const OnToken& on_token)
      : top_logprobs_(completion.top_logprobs),
        on_token_(on_token),
        candidates_(completion.candidates) {}

  // False if it is time to hang up.
  bool read(std::string_view bytes) {
    for (const std::string& data : parser_.push(bytes)) {
      if (data != protocol::kEndOfStream) read_event(data);
    }
    if (complaint_) return false;
    // When vLLM itself has ended them all, the usage is about to come.
    return !is_complete() || std::ranges::all_of(candidates_, &Candidate::is_finished);
  }

  bool is_complete() const { return std::ranges::none_of(candidates_, &Candidate::is_wanted); }
  const std::optional<std::string>& complaint() const { return complaint_; }
  size_t cached_tokens() const { return cached_tokens_; }

 private:
  struct Candidate {
    bool is_wanted = true;
    bool is_finished = false;  // by vLLM
  };

  void read_event(const std::string& data) {
    const Json event = parse_json(data, "vLLM's answer");
    if (event.contains("error")) {
      const Error error = protocol::parse_error(500, data);
      if (event["error"].value("code", 500) == 400) {
        fail(ErrorKind::Invalid, "vLLM refuses this request: {}", error.what());
      }
      complaint_ = error.what();
      return;
    }
    for (const Json& choice : event.at("choices")) read_choice(choice);
    static const Json::json_pointer cached("/usage/prompt_tokens_details/cached_tokens");
    if (event.contains(cached)) cached_tokens_ = event.at(cached);
  }

  void read_choice(const Json& choice) {
    const size_t index = choice.at("index");
    Candidate& candidate = candidates_.at(index);
    const Json& tokens = choice.at("token_ids");
    for (size_t i = 0; i < tokens.size() && candidate.is_wanted; ++i) {
      WrittenToken written{.token = tokens[i]};
      if (top_logprobs_) {
        const Json& logprobs = choice.at("logprobs");
        written.logprob = read_logprob(logprobs.at("token_logprobs").at(i));
        if (*top_logprobs_ > 0) {
          written.top = read_top(logprobs.at("top_logprobs").at(i), *top_logprobs_);
        }
      }
      candidate.is_wanted = on_token_(index, written);
    }
    const Json reason = choice.value("finish_reason", Json());
    if (reason == "stop" || reason == "length") {
      candidate = {.is_wanted = false, .is_finished = true};
    } else if (!reason.is_null()) {
      complaint_ = "it ended a candidate as " + dump_json(reason);
    }
  }

  const std::optional<int> top_logprobs_;
  const OnToken& on_token_;
  protocol::EventParser parser_;
  std::vector<Candidate> candidates_;
  std::optional<std::string> complaint_;
  size_t cached_tokens_ = 0;
};

}  // namespace

size_t complete(Server& server, Server::Call call, const Completion& completion,
                const OnToken& on_token) {
  call.path = "/v1/completions";
  call.sequences = completion.candidates;
  StreamReader reader(completion, on_token);
  server.post(call, body_of(completion),
              [&](std::string_view bytes) { return reader.read(bytes); });
  if (reader.complaint()) server.fail_call(*reader.complaint());
  if (!reader.is_complete()) server.fail_call("its answer broke off");
  return reader.cached_tokens();
}

std::vector<WrittenToken> score_prompt(Server& server, Server::Call call,
                                       const Completion& completion) {
  const int top_logprobs = completion.top_logprobs.value_or(0);
  call.path = "/v1/completions";
  std::string answer;
  server.post(call,
              {{"prompt", completion.prompt}, {"max_tokens", 1}, {"prompt_logprobs", top_logprobs}},
              [&](std::string_view bytes) {
                answer += bytes;
                return true;
              });
  const Json json = parse_json(answer, "vLLM's answer");
  const Json& positions = json.at("choices").at(0).at("prompt_logprobs");
  std::vector<WrittenToken> scored{{completion.prompt.front()}};
  for (size_t i = 1; i < completion.prompt.size(); ++i) {
    Json listed;
    for (const auto& [id, entry] : positions.at(i).items()) listed[id] = entry.at("logprob");
    const Token token = completion.prompt[i];
    scored.push_back(
        {token, read_logprob(listed.at(std::to_string(token))), read_top(listed, top_logprobs)});
  }
  return scored;
}

}  // namespace paddock::vllm
