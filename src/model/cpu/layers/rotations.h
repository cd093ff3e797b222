#pragma once

#include <cstddef>
#include <span>

#include "model/cpu/matrix.h"
#include "model/weights/config/architecture.h"

namespace paddock::cpu {

// One rope's sines and cosines for each token of a batch.
class Rotations {
 public:
  void reshape(size_t tokens, const weights::Rotary& rotary);

  // Threads may set different tokens at once.
  void set(size_t token, size_t position, const weights::Rotary& rotary) const;

  void rotate(size_t token, float* head) const {
    kernels::rotate(pairs_, cosines_.rows()[token], sines_[token], head);
  }

  // Drops all other tokens. `kept` ascends.
  void keep(std::span<const size_t> kept);

 private:
  kernels::RotaryPairs pairs_ = kernels::RotaryPairs::Adjacent;
  Matrix cosines_;  // tokens x rotated dimensions
  Matrix sines_;    // likewise
};

}  // namespace paddock::cpu
