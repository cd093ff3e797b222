#include "worker/scheduling/dry_penalty.h"

#include <algorithm>
#include <cmath>

namespace paddock::worker {
namespace {

// For each start after the first, how many tokens from there on equal the first ones: Gusfield's Z
// algorithm.
std::vector<size_t> prefix_matches(std::span<const Token> tokens) {
  std::vector<size_t> lengths(tokens.size());
  size_t box_start = 0;
  size_t box_end = 0;
  for (size_t start = 1; start < tokens.size(); ++start) {
    size_t length = start < box_end ? std::min(lengths[start - box_start], box_end - start) : 0;
    while (start + length < tokens.size() && tokens[length] == tokens[start + length]) ++length;
    lengths[start] = length;
    if (start + length <= box_end) continue;
    box_start = start;
    box_end = start + length;
  }
  return lengths;
}

}  // namespace

DryPenalty::DryPenalty(const chat::GenerationParams& params, std::span<const Token> prompt,
                       Spelling spelling) {
  Shared shared{params, {prompt.begin(), prompt.end()}, std::move(spelling)};
  std::erase(shared.params.dry_sequence_breakers, "");
  for (const std::string& breaker : params.dry_sequence_breakers) {
    shared.longest_breaker = std::max(shared.longest_breaker, breaker.size());
  }
  shared_ = std::make_shared<const Shared>(std::move(shared));
  for (const Token token : prompt) look_for_breaker(token);
}

void DryPenalty::add(Token token) {
  written_.push_back(token);
  look_for_breaker(token);
}

std::map<Token, double> DryPenalty::penalties() const {
  const chat::GenerationParams& params = shared_->params;
  const auto allowed = static_cast<size_t>(params.dry_allowed_length);
  if (tokens_since_breaker_ < allowed) return {};

  const std::vector<Token> context = context_newest_first();
  const std::vector<size_t> matches = prefix_matches(context);
  std::map<Token, size_t> longest;
  for (size_t back = 1; back < context.size(); ++back) {
    const size_t length = std::min(matches[back], tokens_since_breaker_);
    if (length < allowed) continue;
    size_t& known = longest[context[back - 1]];
    known = std::max(known, length);
  }
  std::map<Token, double> penalties;
  for (const auto& [token, length] : longest) {
    if (has_breaker(shared_->spelling(token))) continue;
    penalties[token] = params.dry_multiplier * std::pow(params.dry_base, length - allowed);
  }
  return penalties;
}

void DryPenalty::look_for_breaker(Token token) {
  const size_t known = tail_.size();
  tail_ += shared_->spelling(token);
  tokens_since_breaker_ = has_breaker(tail_, known) ? 0 : tokens_since_breaker_ + 1;
  tail_.erase(0, tail_.size() - std::min(tail_.size(), shared_->longest_breaker));
}

bool DryPenalty::has_breaker(std::string_view text, size_t start) const {
  return std::ranges::any_of(
      shared_->params.dry_sequence_breakers, [&](const std::string& breaker) {
        return text.substr(start - std::min(start, breaker.size() - 1)).contains(breaker);
      });
}

std::vector<Token> DryPenalty::context_newest_first() const {
  std::vector<Token> context(written_.rbegin(), written_.rend());
  context.insert(context.end(), shared_->prompt.rbegin(), shared_->prompt.rend());
  const int range = shared_->params.dry_penalty_last_n;
  if (range >= 0) context.resize(std::min<size_t>(context.size(), range));
  return context;
}

}  // namespace paddock::worker
