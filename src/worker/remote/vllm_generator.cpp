#include "worker/remote/vllm_generator.h"

#include <algorithm>
#include <thread>

#include "domain/protocol/engine.h"
#include "domain/protocol/engines/vllm_rules.h"
#include "worker/generation/load_metrics.h"

namespace paddock::worker {
namespace {

// With more, vLLM's GPU runner does not refuse the request but crashes, for all its users.
constexpr size_t kMaxBiasedTokens = 1024;

// vLLM looks through the list for every token that it writes.
constexpr size_t kMaxStopTokens = 128;

void check_request(const protocol::ReplyRequest& request) {
  Problems problems;
  protocol::check_for_vllm(request.params, problems);
  if (request.logit_bias.size() > kMaxBiasedTokens) {
    problems.add("logit_bias", fmt::format("on vLLM, may name {} tokens", kMaxBiasedTokens));
  }
  problems.raise("request");
}

Draw to_draw(const vllm::WrittenToken& written) {
  Draw draw{written.token, written.logprob};
  for (const auto& [token, logprob] : written.top) draw.top.push_back({token, logprob});
  return draw;
}

}  // namespace

class VllmGenerator::Call final : public Generation {
 public:
  Call(const VllmGenerator& generator, const Task& task, const text::Prompt& prompt,
       Stopwatch stopwatch)
      : channel_(std::make_shared<Channel>(task.hung_up)),
        transcriber_(task, channel_, generator.prompter_, prompt, stopwatch),
        completion_(generator.make_completion(task, prompt.tokens)),
        copies_(task.request.params.best_of / completion_.candidates) {
    completion_.stop_tokens = generator.stop_tokens(transcriber_);
    vllm::Server::Call call{.tenant = task.request.tenant,
                            .shares_cache = task.request.cache_prompt,
                            .on_admitted = [this] { transcriber_.on_start(0); }};
    thread_ = std::jthread([this, &generator, call](const std::stop_token& stop) mutable {
      call.stop = stop;
      run(generator.server_, call);
    });
  }

  protocol::ReplyEvent next() override { return channel_->receive(); }

 private:
  void run(vllm::Server& server, const vllm::Server::Call& call) try {
    const auto on_token = [this](size_t candidate, const vllm::WrittenToken& written) {
      const Draw draw = to_draw(written);
      bool is_wanted = false;
      for (size_t copy = 0; copy < copies_; ++copy) {
        is_wanted = transcriber_.on_token(candidate + copy, draw);
      }
      return is_wanted;
    };
    transcriber_.note_cached(vllm::complete(server, call, completion_, on_token));
    transcriber_.on_end();
  } catch (const std::exception&) {
    transcriber_.on_failure(std::current_exception());
  }

  std::shared_ptr<Channel> channel_;
  Transcriber transcriber_;
  vllm::Completion completion_;
  size_t copies_;  // greedy candidates are all the same, and vLLM will write only one
  std::jthread thread_;
};

VllmGenerator::VllmGenerator(vllm::Server& server, const Prompter& prompter, Metrics& metrics)
    : server_(server), prompter_(prompter), tokens_(prompter.tokenizer()) {
  server_.admission().watch([&metrics](vllm::Admission::Load load) {
    metrics.set(kRunningRequests, load.running);
    metrics.set(kWaitingRequests, load.waiting);
  });
}

std::unique_ptr<Generation> VllmGenerator::start(Task task) {
  const Stopwatch stopwatch;
  check_request(task.request);
  return std::make_unique<Call>(*this, task, prompter_.prompt(task.request), stopwatch);
}

vllm::Completion VllmGenerator::make_completion(const Task& task, std::vector<Token> prompt) const {
  const protocol::ReplyRequest& request = task.request;
  const size_t context_left = prompter_.context_length() - prompt.size();
  vllm::Completion completion{
      .prompt = std::move(prompt),
      .params = request.params,
      .logit_bias = request.logit_bias,
      .candidates = request.params.best_of,
      .max_tokens = std::min<size_t>(request.params.max_output_tokens, context_left),
      .top_logprobs = request.logprobs,
      .is_streamed = request.stream};
  if (request.params.temperature < protocol::kGreedyTemperature) {
    completion.params.temperature = 0;
    completion.candidates = 1;
  }
  if (task.score_by_logprob && !request.logprobs) completion.top_logprobs = 0;
  // Mixed, or neighbouring seeds would share all their candidates but one.
  if (request.seed) completion.seed = static_cast<int64_t>(random_source(*request.seed, 0)() >> 2U);
  return completion;
}

// We cut the text at a stopping word ourselves, but cannot end one candidate of a call. So that
// vLLM does not write on in vain, it is told the common tokens that hold a whole one, such as
// ".\n".
std::vector<Token> VllmGenerator::stop_tokens(const Transcriber& transcriber) const {
  std::vector<Token> tokens = transcriber.end_tokens();
  for (const std::string& word : transcriber.stopping_words()) {
    const size_t room = kMaxStopTokens - std::min(tokens.size(), kMaxStopTokens);
    tokens.append_range(tokens_.containing(word, room));
  }
  std::erase_if(tokens, [&](Token token) { return !prompter_.is_in_model(token); });
  return tokens;
}

}  // namespace paddock::worker
