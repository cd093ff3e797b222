#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "model/weights/config/architecture.h"

namespace paddock::cpu {

// Which experts each token goes to, and which tokens each expert gets.
class Routing {
 public:
  struct Choice {
    uint32_t expert;
    uint32_t row;  // the token's place among those of the expert
    float weight;
  };

  void reshape(size_t tokens, const weights::Experts& experts);

  // Picks the experts with the best scores, and weighs them by their softmax. Threads may choose
  // for different tokens at once.
  void choose(size_t token, std::span<const float> scores);

  // Once all tokens have chosen.
  void group_by_expert();

  std::span<const Choice> choices_of(size_t token) const;  // by ascending expert
  std::span<const uint32_t> tokens_of(size_t expert) const { return tokens_[expert]; }
  std::span<const uint32_t> chosen_experts() const { return chosen_; }  // ascending

 private:
  size_t active_ = 0;
  bool normalizes_ = true;
  std::vector<Choice> choices_;                // tokens x active experts
  std::vector<std::vector<uint32_t>> tokens_;  // for each expert
  std::vector<uint32_t> chosen_;
};

}  // namespace paddock::cpu
