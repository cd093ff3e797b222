#include "worker/generation/transcriber.h"

#include <algorithm>

#include "model/text/tokenizer/turn_end.h"

namespace paddock::worker {

Transcriber::Transcriber(Task task, std::shared_ptr<Channel> channel, const Prompter& prompter,
                         const text::Prompt& prompt, Stopwatch stopwatch)
    : task_(std::move(task)),
      channel_(std::move(channel)),
      tokenizer_(prompter.tokenizer()),
      stopwatch_(stopwatch),
      stopping_words_(worker::stopping_words(task_.request, prompter.formatter(task_.request))),
      finishes_(task_.request.params.best_of, protocol::Finish::Length),
      reply_{.model_input = prompt.text, .usage = {.prompt_tokens = std::ssize(prompt.tokens)}} {
  if (!task_.request.ignore_eos) {
    end_tokens_ = text::end_tokens_for(tokenizer_, prompter.formatter(task_.request));
  }
  for (const std::string& word : stopping_words_) {
    if (const auto control = tokenizer_.find_control(word)) end_tokens_.push_back(*control);
  }
  candidate_texts_.reserve(finishes_.size());
  for (int i = 0; i < std::ssize(finishes_); ++i) {
    candidate_texts_.emplace_back(task_, *channel_, i, stopping_words_);
  }
}

void Transcriber::on_start(size_t cached_tokens) {
  note_cached(cached_tokens);
  reply_.timings.queued = stopwatch_.elapsed().count();
}

bool Transcriber::on_token(size_t candidate, const Draw& draw) {
  if (reply_.usage.completion_tokens++ == 0) {
    reply_.timings.first_token = stopwatch_.elapsed().count();
  }
  protocol::Prediction prediction{describe(draw.token, draw.logprob)};
  for (const auto& [token, logprob] : draw.top) {
    prediction.top.push_back(describe(token, logprob));
  }
  candidate_texts_[candidate].note(std::move(prediction));

  const bool is_end = std::ranges::contains(end_tokens_, draw.token);
  if (is_end) finishes_[candidate] = protocol::Finish::Stop;
  return !is_end && candidate_texts_[candidate].add(tokenizer_.bytes(draw.token));
}

void Transcriber::on_end() {
  for (size_t i = 0; i < candidate_texts_.size(); ++i) {
    reply_.candidates.push_back(candidate_texts_[i].end(finishes_[i]));
  }
  channel_->send(std::move(reply_));
}

protocol::TokenLogprob Transcriber::describe(Token token, float logprob) const {
  return {token, std::string(tokenizer_.spelling(token)), logprob};
}

}  // namespace paddock::worker
