#include "model/cpu/batch.h"

namespace paddock::cpu {

void Batch::prepare(const weights::Architecture& architecture) {
  static const weights::Rotary kNone;
  const auto& local = architecture.local_attention;
  const weights::Rotary& local_rotary = local ? local->rotary : kNone;

  states.reshape(slots.size(), architecture.hidden_size);
  embeddings.reshape(slots.size(),
                     architecture.layer_input_size > 0 ? architecture.hidden_size : 0);
  rotations.reshape(slots.size(), architecture.rotary);
  local_rotations.reshape(slots.size(), local_rotary);
  for (ThreadScratch& own : scratch) own.row.reshape(1, architecture.hidden_size);

  for_each_token([&](size_t token, int /*thread*/) {
    rotations.set(token, slots[token].position, architecture.rotary);
    local_rotations.set(token, slots[token].position, local_rotary);
  });
}

void Batch::keep(std::span<const size_t> kept) {
  for (size_t token = 0; token < kept.size(); ++token) slots[token] = slots[kept[token]];
  slots.resize(kept.size());
  states.keep(kept);
  embeddings.keep(kept);
  projections.keep(kept);
  rotations.keep(kept);
  local_rotations.keep(kept);
}

}  // namespace paddock::cpu
