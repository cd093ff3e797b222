#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "reply/prefix_cache.h"
#include "reply/sampler.h"

namespace paddock::reply {

// A request as the scheduler sees it: tokens, and no text.
struct Order {
  std::vector<Token> prompt;  // not empty
  Sampling sampling;
  size_t candidates = 1;
  size_t most_tokens = 1;  // for each; at most `room_for_reply`
  bool use_cache = true;
};

// The most tokens that each candidate can have if the order has all the KV memory to itself.
size_t room_for_reply(const Order& order, const engine::Capacity& capacity);

// Hears of one order's progress, on the scheduler's thread.
class Listener {
 public:
  virtual ~Listener() = default;

  // Asked before every step. After a no, the order is dropped and nothing more is heard.
  virtual bool wanted() = 0;

  virtual void on_start(size_t cached_tokens) = 0;

  // False ends this candidate.
  virtual bool on_token(size_t candidate, const Draw& draw) = 0;

  // One of these comes last.
  virtual void on_end() = 0;
  virtual void on_failure(std::exception_ptr failure) = 0;
};

// An order under way. The prompt is read once, into a trunk that every candidate then forks.
class Job {
 public:
  struct Candidate {
    Sampler sampler;
    std::optional<Sequence> sequence;
    std::vector<Token> tokens;
    std::optional<Draw> draw;  // made in this step
    bool ended = false;
    std::exception_ptr failure;
  };

  // One call of the decoder.
  struct Step {
    std::vector<engine::Extension> batch;
    std::vector<std::span<Candidate>> readers;  // for each row of logits, who draws from it
    size_t prefill_allowance = 0;
  };

  Job(Order order, std::unique_ptr<Listener> listener);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  Listener& listener() { return *listener_; }
  size_t live_candidates() const;
  size_t unread_prompt_tokens() const;

  // The pages that it will soon need. A reply that may be long is seldom as long as it may be.
  size_t expected_pages(size_t page_tokens) const;

  // `suspend` gives up all KV memory. After the next `start` the job reads its tokens again and
  // goes on as if nothing had happened.
  void start(engine::Decoder& decoder, PrefixCache& cache);
  void suspend();

  void plan(Step& step);

  // Takes in the step that has just run. True once the listener has heard the last of it.
  bool advance(PrefixCache& cache);

 private:
  void branch(PrefixCache& cache);
  void end(Candidate& candidate, PrefixCache& cache);

  Order order_;
  std::unique_ptr<Listener> listener_;
  bool started_ = false;
  std::optional<Sequence> trunk_;  // only while the prompt is being read
  std::vector<Candidate> candidates_;
};

}  // namespace paddock::reply
