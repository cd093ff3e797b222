#include "worker/generation/engine_generator.h"

#include <algorithm>

#include "base/clock.h"
#include "base/strings.h"
#include "worker/generation/candidate_text.h"

namespace paddock::worker {
namespace {

using protocol::Finish;

constexpr size_t kMinRoom = 256;  // tokens for each candidate

// Makes a reply of the scheduler's tokens.
class Transcriber final : public Listener {
 public:
  Transcriber(Task task, std::shared_ptr<Channel> channel, const Prompter& prompter,
              const text::Prompt& prompt, Stopwatch stopwatch)
      : task_(std::move(task)),
        channel_(std::move(channel)),
        tokenizer_(prompter.tokenizer()),
        stopwatch_(stopwatch),
        finishes_(task_.request.params.best_of, Finish::Length),
        reply_{.model_input = prompt.text, .usage = {.prompt_tokens = std::ssize(prompt.tokens)}} {
    const auto words = stopping_words(task_.request, prompter.formatter(task_.request));
    if (!task_.request.ignore_eos) end_tokens_ = tokenizer_.end_tokens();
    for (const std::string& word : words) {
      if (const auto control = tokenizer_.find_control(word)) end_tokens_.push_back(*control);
    }
    candidate_texts_.reserve(finishes_.size());
    for (int i = 0; i < std::ssize(finishes_); ++i) {
      candidate_texts_.emplace_back(task_, *channel_, i, words);
    }
  }

  bool wanted() override { return channel_->wanted(); }

  void on_start(size_t cached_tokens) override {
    reply_.usage.cached_tokens = static_cast<int64_t>(cached_tokens);
    reply_.timings.queued = stopwatch_.elapsed().count();
  }

  bool on_token(size_t candidate, const Draw& draw) override {
    if (reply_.usage.completion_tokens++ == 0) {
      reply_.timings.first_token = stopwatch_.elapsed().count();
    }
    protocol::Prediction prediction{describe(draw.token, draw.logprob)};
    for (const auto& [token, logprob] : draw.top) {
      prediction.top.push_back(describe(token, logprob));
    }
    candidate_texts_[candidate].note(std::move(prediction));

    const bool is_end = std::ranges::contains(end_tokens_, draw.token);
    if (is_end) finishes_[candidate] = Finish::Stop;
    return !is_end && candidate_texts_[candidate].add(tokenizer_.bytes(draw.token));
  }

  void on_end() override {
    for (size_t i = 0; i < candidate_texts_.size(); ++i) {
      reply_.candidates.push_back(candidate_texts_[i].end(finishes_[i]));
    }
    channel_->send(std::move(reply_));
  }

  void on_failure(std::exception_ptr failure) override { channel_->send_failure(failure); }

 private:
  protocol::TokenLogprob describe(Token token, float logprob) const {
    return {token, std::string(tokenizer_.spelling(token)), logprob};
  }

  Task task_;
  std::shared_ptr<Channel> channel_;
  const text::Tokenizer& tokenizer_;
  Stopwatch stopwatch_;
  std::vector<Token> end_tokens_;
  std::vector<CandidateText> candidate_texts_;
  std::vector<Finish> finishes_;
  protocol::Reply reply_;
};

class EngineGeneration final : public Generation {
 public:
  explicit EngineGeneration(scoring::HungUp hung_up)
      : channel_(std::make_shared<Channel>(std::move(hung_up))) {}
  ~EngineGeneration() override { channel_->close(); }

  const std::shared_ptr<Channel>& channel() const { return channel_; }
  protocol::ReplyEvent next() override { return channel_->receive(); }

 private:
  std::shared_ptr<Channel> channel_;
};

uint64_t fresh_seed() {
  std::random_device device;
  return (uint64_t{device()} << 32U) | device();
}

}  // namespace

EngineGenerator::EngineGenerator(std::unique_ptr<engine::Decoder> decoder, const Prompter& prompter,
                                 backend::Compute& compute, Metrics& metrics,
                                 const SchedulerOptions& options)
    : decoder_(std::move(decoder)),
      prompter_(prompter),
      capacity_(decoder_->capacity()),
      scheduler_(*decoder_, compute, metrics, options) {}

std::unique_ptr<Generation> EngineGenerator::start(Task task) {
  const Stopwatch stopwatch;
  auto generation = std::make_unique<EngineGeneration>(task.hung_up);
  const text::Prompt prompt = prompter_.prompt(task.request);
  Order order = make_order(task, prompt.tokens);
  scheduler_.add(std::move(order),
                 std::make_unique<Transcriber>(std::move(task), generation->channel(), prompter_,
                                               prompt, stopwatch));
  return generation;
}

Order EngineGenerator::make_order(const Task& task, std::vector<Token> prompt) const {
  const protocol::ReplyRequest& request = task.request;
  const size_t context_left = prompter_.context_length() - prompt.size();
  Order order{
      .prompt = std::move(prompt),
      .sampling = {.params = request.params,
                   .logit_bias = request.logit_bias,
                   .seed = request.seed ? static_cast<uint64_t>(*request.seed) : fresh_seed(),
                   .wants_logprob = task.score_by_logprob || request.logprobs.has_value(),
                   .top_logprobs = static_cast<size_t>(request.logprobs.value_or(0))},
      .candidates = static_cast<size_t>(request.params.best_of),
      .max_tokens = std::min<size_t>(request.params.max_output_tokens, context_left),
      .use_cache = request.cache_prompt,
      .tenant = request.tenant,
  };
  const size_t room = room_for_reply(order, capacity_);
  // Clients give generous limits that replies seldom reach, so only a tight squeeze is refused.
  if (room < std::min(order.max_tokens, kMinRoom)) {
    fail(ErrorKind::Invalid,
         "a prompt of {} tokens and {} candidates of {} do not fit the worker's {} of KV memory; "
         "lower best_of or the token limits, or raise --kv-memory (on a server, "
         "worker_kv_memory)",
         order.prompt.size(), order.candidates, order.max_tokens,
         format_bytes(capacity_.total_pages * capacity_.page_bytes));
  }
  order.max_tokens = std::min(order.max_tokens, room);
  if (request.params.repetition_penalty != 1) order.sampling.prompt_set = token_set(order.prompt);
  return order;
}

}  // namespace paddock::worker
