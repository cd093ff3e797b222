#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.h"
#include "domain/chat/generation_params.h"

namespace paddock::worker {

// "Don't repeat yourself", by Philipp Emanuel Weidmann. If the last n tokens have occurred before,
// the token that followed them then loses multiplier * base^(n - allowed_length). No such sequence
// reaches across a breaker, and a token that holds one loses nothing.
//
// A copy follows another candidate of the same prompt.
class DryPenalty {
 public:
  using Spelling = std::function<std::string_view(Token)>;

  DryPenalty(const chat::GenerationParams& params, std::span<const Token> prompt,
             Spelling spelling);

  void add(Token token);

  // What the next token loses, where that is anything. Takes time in proportion to the context.
  std::map<Token, double> penalties() const;

 private:
  struct Shared {
    chat::GenerationParams params;
    std::vector<Token> prompt;
    Spelling spelling;
    size_t longest_breaker = 0;
  };

  void look_for_breaker(Token token);

  // Whether one ends after the first `start` bytes.
  bool has_breaker(std::string_view text, size_t start = 0) const;

  std::vector<Token> context_newest_first() const;

  std::shared_ptr<const Shared> shared_;
  std::vector<Token> written_;
  std::string tail_;  // the text so far, as far back as a breaker could have begun
  size_t tokens_since_breaker_ = 0;
};

}  // namespace paddock::worker
