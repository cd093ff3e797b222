#include "worker/remote/vllm_call.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <ranges>

#include "domain/protocol/engine.h"

namespace paddock::worker {
namespace {

// vLLM looks through the list for every token that it writes.
constexpr size_t kMaxStopTokens = 128;

// With more, its GPU runner does not refuse the request but crashes, for all its users.
constexpr size_t kMaxAllowedTokens = 1024;

constexpr size_t kMaxResumedAtOnce = 8;  // for one request

Draw to_draw(const vllm::WrittenToken& written) {
  Draw draw{written.token, written.logprob};
  for (const auto& [token, logprob] : written.top) draw.top.push_back({token, logprob});
  return draw;
}

// Mixed, or neighbouring seeds would share all their candidates but one.
int64_t mixed_seed(int64_t seed, size_t part) {
  return static_cast<int64_t>(random_source(seed, part)() >> 2U);
}

vllm::Completion make_completion(const Task& task, std::vector<Token> prompt, size_t room) {
  const protocol::ReplyRequest& request = task.request;
  vllm::Completion completion{
      .prompt = std::move(prompt),
      .params = request.params,
      .logit_bias = request.logit_bias,
      .candidates = request.params.best_of,
      .max_tokens = std::min<size_t>(request.params.max_output_tokens, room),
      .top_logprobs = request.logprobs,
      .is_streamed = request.stream};
  if (request.params.temperature < protocol::kGreedyTemperature) {
    completion.params.temperature = 0;
    completion.candidates = 1;
  }
  if (task.score_by_logprob && !request.logprobs) completion.top_logprobs = 0;
  if (request.seed) completion.seed = mixed_seed(*request.seed, 0);
  return completion;
}

}  // namespace

VllmCall::VllmCall(vllm::Server& server, const Prompter& prompter, const text::TokenFinder& finder,
                   const Task& task, const text::Prompt& prompt, Stopwatch stopwatch)
    : server_(server),
      prompter_(prompter),
      finder_(finder),
      room_(prompter.context_length() - prompt.tokens.size()),
      scores_prompt_(task.request.scores_prompt),
      channel_(std::make_shared<Channel>(task.hung_up)),
      transcriber_(task, channel_, prompter, prompt, room_, stopwatch),
      completion_(make_completion(task, prompt.tokens, room_)),
      progress_(task.request.params.best_of) {
  const bool will_think =
      transcriber_.candidate(0).is_thinking() ||
      (task.request.prompt_options.wants_thinking() && prompter.thinking().own_marks() != nullptr);
  if (!will_think) {
    completion_.stop_tokens = stop_tokens(transcriber_.stopping_words());
  } else {
    completion_.stop_tokens = stop_tokens({});
    completion_.max_tokens =
        std::min(completion_.max_tokens + transcriber_.rules().max_thought_tokens, room_);
  }
  vllm::Server::Call call{.tenant = task.request.tenant, .shares_cache = task.request.cache_prompt};
  thread_ = std::jthread([this, call](const std::stop_token& stop) mutable {
    call.stop = stop;
    run(call);
  });
}

void VllmCall::run(vllm::Server::Call call) try {
  if (scores_prompt_) {
    const auto scored = vllm::score_prompt(server_, call, completion_);
    transcriber_.on_prompt(scored | std::views::transform(to_draw) |
                           std::ranges::to<std::vector>());
  }
  // Greedy candidates are all the same, and vLLM will write only one.
  const size_t copies = progress_.size() / completion_.candidates;
  const auto on_token = [&](size_t candidate, const vllm::WrittenToken& written) {
    bool is_wanted = false;
    for (size_t copy = 0; copy < copies; ++copy) is_wanted = take(candidate + copy, written);
    return is_wanted;
  };
  call.on_admitted = [this] { transcriber_.on_start(0); };
  transcriber_.note_cached(vllm::complete(server_, call, completion_, on_token));
  call.on_admitted = nullptr;
  resume_unfinished(call);
  transcriber_.on_end();
} catch (const std::exception&) {
  transcriber_.on_failure(std::current_exception());
}

void VllmCall::resume_unfinished(const vllm::Server::Call& call) {
  std::vector<size_t> unfinished;
  for (size_t candidate = 0; candidate < progress_.size(); ++candidate) {
    if (is_unfinished(candidate)) unfinished.push_back(candidate);
  }
  std::atomic<size_t> started = 0;
  std::vector<std::future<void>> threads(std::min(unfinished.size(), kMaxResumedAtOnce));
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (size_t i = 0; (i = started++) < unfinished.size();) resume(unfinished[i], call);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

void VllmCall::resume(size_t candidate, const vllm::Server::Call& call) {
  Progress& progress = progress_[candidate];
  const ReplyRules& rules = transcriber_.rules();
  while (is_unfinished(candidate)) {
    const size_t written = progress.tokens.size();
    vllm::Completion next = completion_;
    next.prompt.append_range(progress.tokens);
    next.candidates = 1;
    next.stop_tokens = stop_tokens({});
    next.max_tokens = std::min(room_ - written, rules.max_thought_tokens + rules.max_reply_tokens);
    if (next.seed) next.seed = mixed_seed(*next.seed, written * progress_.size() + candidate);
    // vLLM writes on until it hears that we have hung up.
    next.is_streamed = true;
    if (std::exchange(progress.was_refused, false)) {
      next.allowed_tokens = allowed_tokens(candidate);
      next.max_tokens = 1;
    }
    vllm::complete(server_, call, next, [&](size_t /*first*/, const vllm::WrittenToken& token) {
      return take(candidate, token);
    });
    const bool is_stuck = progress.tokens.size() == written &&
                          (!progress.was_refused || !next.allowed_tokens.empty());
    if (is_stuck) server_.fail_call("it wrote no token that was allowed");
  }
}

bool VllmCall::take(size_t candidate, const vllm::WrittenToken& written) {
  Progress& progress = progress_[candidate];
  const text::TokenMask* allowed = transcriber_.allowed(candidate);
  progress.was_refused = allowed != nullptr && !allowed->allows(written.token);
  if (progress.was_refused) return false;
  progress.tokens.push_back(written.token);
  const std::scoped_lock lock(mutex_);
  progress.has_ended = !transcriber_.on_token(candidate, to_draw(written));
  return !progress.has_ended;
}

// vLLM ends a call at a reply's limit or stopping word, but neither holds for a thought.
bool VllmCall::is_unfinished(size_t candidate) const {
  const Progress& progress = progress_[candidate];
  if (progress.has_ended || progress.tokens.size() >= room_) return false;
  return progress.was_refused || transcriber_.rules().matcher ||
         transcriber_.candidate(candidate).has_thought();
}

// We cut the text at a stopping word ourselves, but cannot end one candidate of a call. So that
// vLLM does not write on in vain, it is told the common tokens that hold a whole one, such as
// ".\n".
std::vector<Token> VllmCall::stop_tokens(std::span<const std::string> stopping_words) const {
  std::vector<Token> tokens = transcriber_.rules().end_tokens;
  for (const std::string& word : stopping_words) {
    const size_t room = kMaxStopTokens - std::min(tokens.size(), kMaxStopTokens);
    tokens.append_range(finder_.containing(word, room));
  }
  std::erase_if(tokens, [&](Token token) { return !prompter_.is_in_model(token); });
  return tokens;
}

// Of too many, those with the lowest ids, which are the common ones.
std::vector<Token> VllmCall::allowed_tokens(size_t candidate) {
  const text::TokenMask& mask = *transcriber_.allowed(candidate);
  std::vector<Token> tokens;
  for (Token token = 0; prompter_.is_in_model(token) && tokens.size() < kMaxAllowedTokens;
       ++token) {
    if (mask.allows(token)) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace paddock::worker
