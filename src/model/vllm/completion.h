#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/token.h"
#include "domain/chat/generation_params.h"
#include "model/vllm/server.h"

namespace paddock::vllm {

// Candidates for one prompt. Of `params`, only the sampler's settings count.
struct Completion {
  std::vector<Token> prompt;
  chat::GenerationParams params;
  std::map<Token, double> logit_bias;
  int candidates = 1;  // 1 if it is greedy
  size_t max_tokens = 0;
  std::vector<Token> stop_tokens;   // the model's own end tokens do not count unless they are here
  std::optional<int64_t> seed;      // candidate i gets seed + i
  std::optional<int> top_logprobs;  // absent for no log-probabilities at all
  bool is_streamed = false;         // else tokens may come in bunches
  std::vector<Token> allowed_tokens;  // empty for any
};

struct WrittenToken {
  struct Alternative {
    Token token = 0;
    float logprob = 0;
  };

  Token token = 0;
  float logprob = 0;
  std::vector<Alternative> top;  // the likeliest first
};

// Hears each candidate's tokens in order, up to a stop token. False ends that candidate.
using OnToken = std::function<bool(size_t candidate, const WrittenToken& written)>;

// Makes one call, and hangs up once no candidate is wanted. Gives the number of the prompt's tokens
// that came from the cache, which is not known (0) after hanging up. Throws as Server::post does.
size_t complete(Server& server, Server::Call call, const Completion& completion,
                const OnToken& on_token);

// Each token of the prompt, as if the model had written it. Nothing predicts the first.
std::vector<WrittenToken> score_prompt(Server& server, Server::Call call,
                                       const Completion& completion);

}  // namespace paddock::vllm
