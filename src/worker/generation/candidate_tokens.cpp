#include "worker/generation/candidate_tokens.h"

#include <algorithm>

namespace paddock::worker {

CandidateTokens::CandidateTokens(const ReplyRules& rules, CandidateText text)
    : rules_(rules), text_(std::move(text)), splitter_(rules.splitter), matcher_(rules.matcher) {}

const text::TokenMask* CandidateTokens::allowed() {
  if (allowed_) return &*allowed_;
  if (const std::span<const Token> forced = forced_tokens(); !forced.empty()) {
    allowed_.emplace().set(forced.front(), true);
  } else if (matcher_ && !is_thinking()) {
    allowed_ = matcher_->next_tokens(rules_.end_tokens);
  }
  return allowed_ ? &*allowed_ : nullptr;
}

bool CandidateTokens::add(protocol::Prediction prediction) {
  allowed_.reset();
  const Token token = prediction.chosen.token;
  if (is_end(token)) {
    if (!is_thinking()) text_.note(std::move(prediction));
    finish_ = protocol::Finish::Stop;
    return false;
  }

  const bool was_thinking = is_thinking();
  const bool had_thought = has_thought();
  const text::Tokenizer& tokenizer = rules_.tokenizer;
  const auto [thought, reply] =
      splitter_.push(tokenizer.spelling(token), tokenizer.is_control(token));
  text_.add_thought(thought);
  if (!was_thinking && had_thought == has_thought())
    return add_to_reply(std::move(prediction), reply);

  // The token was part of the thought, or of a mark.
  if (was_thinking) ++thought_tokens_;
  text_.forget_notes();
  reply_tokens_ = 0;
  const bool cannot_close = is_thinking() && !closing_.empty() && forced_tokens().empty();
  return !cannot_close && (matcher_ || text_.add(reply));
}

protocol::Candidate CandidateTokens::end() {
  text_.add_rest(splitter_);
  return text_.end(finish_);
}

// Some models close a thought with a token that otherwise ends their turn.
bool CandidateTokens::is_end(Token token) const {
  if (!std::ranges::contains(rules_.end_tokens, token)) return false;
  return !is_thinking() || !splitter_.marks()->close.contains(rules_.tokenizer.spelling(token));
}

bool CandidateTokens::add_to_reply(protocol::Prediction prediction, std::string_view bytes) {
  if (matcher_) matcher_->add(prediction.chosen.token);
  // The blank line after a thought is not the reply's, unless the model writes nothing else.
  constexpr size_t kFreePauseTokens = 4;
  if (splitter_.phase() == text::ThoughtSplitter::Phase::Pause) {
    return ++pause_tokens_ < kFreePauseTokens + rules_.max_reply_tokens;
  }
  text_.note(std::move(prediction));
  if (!text_.add(bytes)) return false;
  if (matcher_ && matcher_->is_done()) {
    finish_ = protocol::Finish::Stop;
    return false;
  }
  return ++reply_tokens_ < rules_.max_reply_tokens;
}

std::span<const Token> CandidateTokens::forced_tokens() {
  if (!is_thinking() || thought_tokens_ < rules_.max_thought_tokens) return {};
  if (closing_.empty()) {
    closing_ = rules_.tokenizer.encode(splitter_.marks()->close, text::Controls::Allowed);
  }
  return std::span(closing_).subspan(
      std::min(thought_tokens_ - rules_.max_thought_tokens, closing_.size()));
}

}  // namespace paddock::worker
