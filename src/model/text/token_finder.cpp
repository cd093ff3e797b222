#include "model/text/token_finder.h"

#include <algorithm>
#include <utility>

namespace paddock::text {

TokenFinder::TokenFinder(const Tokenizer& tokenizer) {
  for (Token token = 0; std::cmp_less(token, tokenizer.vocabulary_size()); ++token) {
    bytes_ += tokenizer.bytes(token);
    ends_.push_back(bytes_.size());
  }
}

std::vector<Token> TokenFinder::containing(std::string_view word, size_t max) const {
  std::vector<Token> tokens;
  if (word.empty()) return tokens;
  for (size_t place = bytes_.find(word); place != std::string::npos && tokens.size() < max;) {
    const auto end = std::ranges::upper_bound(ends_, place);
    if (place + word.size() <= *end) tokens.push_back(static_cast<Token>(end - ends_.begin()));
    place = bytes_.find(word, *end);
  }
  return tokens;
}

}  // namespace paddock::text
