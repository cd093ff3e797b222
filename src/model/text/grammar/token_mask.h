#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/token.h"

namespace paddock::text {

// A set of tokens, with a bit for each.
class TokenMask {
 public:
  TokenMask() = default;
  explicit TokenMask(std::vector<uint32_t> bits) : bits_(std::move(bits)) {}

  bool allows(Token token) const {
    return word_of(token) < bits_.size() && (bits_[word_of(token)] & bit_of(token)) != 0;
  }

  void set(Token token, bool is_allowed) {
    if (word_of(token) >= bits_.size()) bits_.resize(word_of(token) + 1);
    uint32_t& word = bits_[word_of(token)];
    word = is_allowed ? word | bit_of(token) : word & ~bit_of(token);
  }

 private:
  static size_t word_of(Token token) { return static_cast<uint32_t>(token) / 32; }
  static uint32_t bit_of(Token token) { return 1U << (static_cast<uint32_t>(token) % 32); }

  std::vector<uint32_t> bits_;
};

}  // namespace paddock::text
