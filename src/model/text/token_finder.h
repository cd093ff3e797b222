#pragma once

#include <string>
#include <vector>

#include "model/text/tokenizer/tokenizer.h"

namespace paddock::text {

// Searches a whole vocabulary at the speed of one search in a text. Threads may share one.
class TokenFinder {
 public:
  explicit TokenFinder(const Tokenizer& tokenizer);

  // Up to `max` tokens whose bytes contain all of `word`, by rising id, so the common ones first.
  std::vector<Token> containing(std::string_view word, size_t max) const;

 private:
  std::string bytes_;         // of every token, joined
  std::vector<size_t> ends_;  // of each token's
};

}  // namespace paddock::text
