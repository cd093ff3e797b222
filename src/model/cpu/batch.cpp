#include "model/cpu/batch.h"

#include <cmath>

namespace paddock::cpu {

void Batch::prepare(const weights::Architecture& architecture) {
  const weights::Rotary& rotary = architecture.rotary;
  const size_t pairs = rotary.frequencies.size();
  const bool is_adjacent = rotary.pairs == weights::Rotary::Pairs::Adjacent;

  states.reshape(slots.size(), architecture.hidden_size);
  cosines.reshape(slots.size(), 2 * pairs);
  sines.reshape(slots.size(), 2 * pairs);
  for (ThreadScratch& own : scratch) own.row.reshape(1, architecture.hidden_size);

  for_each_token([&](size_t token, int /*thread*/) {
    for (size_t pair = 0; pair < pairs; ++pair) {
      // In single precision, as the models were trained.
      const float angle = static_cast<float>(slots[token].position) * rotary.frequencies[pair];
      const size_t first = is_adjacent ? 2 * pair : pair;
      const size_t second = is_adjacent ? first + 1 : first + pairs;
      cosines[token][first] = cosines[token][second] = rotary.magnitude * std::cos(angle);
      sines[token][second] = rotary.magnitude * std::sin(angle);
      sines[token][first] = -sines[token][second];
    }
  });
}

void Batch::keep(std::span<const size_t> kept) {
  for (size_t token = 0; token < kept.size(); ++token) slots[token] = slots[kept[token]];
  slots.resize(kept.size());
  states.keep(kept);
  projections.keep(kept);
}

}  // namespace paddock::cpu
