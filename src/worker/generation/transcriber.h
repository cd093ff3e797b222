#pragma once

#include <memory>

#include "base/clock.h"
#include "worker/generation/candidate_text.h"
#include "worker/generation/prompter.h"
#include "worker/scheduling/running_order.h"

namespace paddock::worker {

// Makes a reply of an engine's tokens, so that stopping, streaming and scoring by log-probability
// mean the same on every engine.
class Transcriber final : public Listener {
 public:
  // `stopwatch` has run since the request came. The prompter must outlive it.
  Transcriber(Task task, std::shared_ptr<Channel> channel, const Prompter& prompter,
              const text::Prompt& prompt, Stopwatch stopwatch);

  // What ends a candidate.
  const std::vector<Token>& end_tokens() const { return end_tokens_; }
  const std::vector<std::string>& stopping_words() const { return stopping_words_; }

  // For an engine that knows this only at the end.
  void note_cached(size_t tokens) { reply_.usage.cached_tokens = static_cast<int64_t>(tokens); }

  bool wanted() override { return channel_->wanted(); }
  void on_start(size_t cached_tokens) override;
  bool on_token(size_t candidate, const Draw& draw) override;
  void on_end() override;
  void on_failure(std::exception_ptr failure) override { channel_->send_failure(failure); }

 private:
  protocol::TokenLogprob describe(Token token, float logprob) const;

  Task task_;
  std::shared_ptr<Channel> channel_;
  const text::Tokenizer& tokenizer_;
  Stopwatch stopwatch_;
  std::vector<std::string> stopping_words_;
  std::vector<Token> end_tokens_;
  std::vector<CandidateText> candidate_texts_;
  std::vector<protocol::Finish> finishes_;
  protocol::Reply reply_;
};

}  // namespace paddock::worker
