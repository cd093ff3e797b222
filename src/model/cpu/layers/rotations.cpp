#include "model/cpu/layers/rotations.h"

#include <cmath>

namespace paddock::cpu {

void Rotations::reshape(size_t tokens, const weights::Rotary& rotary) {
  pairs_ = rotary.pairs;
  cosines_.reshape(tokens, 2 * rotary.frequencies.size());
  sines_.reshape(tokens, 2 * rotary.frequencies.size());
}

void Rotations::set(size_t token, size_t position, const weights::Rotary& rotary) const {
  const size_t pairs = rotary.frequencies.size();
  const bool is_adjacent = pairs_ == kernels::RotaryPairs::Adjacent;
  for (size_t pair = 0; pair < pairs; ++pair) {
    // In single precision, as the models were trained.
    const float angle = static_cast<float>(position) * rotary.frequencies[pair];
    const size_t first = is_adjacent ? 2 * pair : pair;
    const size_t second = is_adjacent ? first + 1 : first + pairs;
    cosines_[token][first] = cosines_[token][second] = rotary.magnitude * std::cos(angle);
    sines_[token][second] = rotary.magnitude * std::sin(angle);
    sines_[token][first] = -sines_[token][second];
  }
}

void Rotations::keep(std::span<const size_t> kept) {
  cosines_.keep(kept);
  sines_.keep(kept);
}

}  // namespace paddock::cpu
