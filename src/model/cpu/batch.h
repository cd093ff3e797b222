#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/rounding.h"
#include "base/thread_pool.h"
#include "model/cpu/layers/linear_input.h"
#include "model/cpu/layers/rotations.h"
#include "model/cpu/layers/routing.h"
#include "model/cpu/matrix.h"
#include "model/weights/config/architecture.h"

namespace paddock::cpu {

// A token on its way through the layers.
struct TokenSlot {
  Token token;
  size_t position;
  size_t seen_end;          // it attends to the positions before this
  std::byte* const* pages;  // of its sequence's keys and values
  int segment = 0;
};

// The tokens that go through the layers together, and the buffers that the layers share.
struct Batch {
  explicit Batch(ThreadPool& threads) : pool(threads), scratch(static_cast<size_t>(pool.size())) {}

  // Sizes the states and tabulates the rotations for `slots`.
  void prepare(const weights::Architecture& architecture);

  // Drops all other tokens. `kept` ascends.
  void keep(std::span<const size_t> kept);

  // Calls task(token, thread) in parallel.
  template <typename Task>
  void for_each_token(const Task& task) {
    // Neighbouring tokens write to the same cache lines, so a thread takes a run of them.
    const size_t run = std::clamp<size_t>(slots.size() / scratch.size(), 4, kernels::kTile);
    pool.for_each(divide_up(slots.size(), run), [&](size_t index, int thread) {
      const size_t end = std::min(slots.size(), (index + 1) * run);
      for (size_t token = index * run; token < end; ++token) task(token, thread);
    });
  }

  // With floats too if someone is watching.
  InputForms observable(InputForms forms) const {
    return forms | InputForms{.floats = observer != nullptr};
  }

  // Sizes an input for every token.
  void reshape(LinearInput& target, size_t columns, InputForms forms) const {
    target.reshape(slots.size(), columns, observable(forms));
  }

  void report(std::string_view matrix, const LinearInput& source) const {
    if (observer) observer(matrix, source);
  }

  struct alignas(64) ThreadScratch {
    Matrix row;
    Matrix table_slice;
    std::vector<kernels::FloatBlock> attention;
  };

  // For the tokens that one expert gets.
  struct alignas(64) ExpertBuffers {
    LinearInput input;
    LinearInput widened;
    Matrix output;
  };

  ThreadPool& pool;
  std::function<void(std::string_view matrix, const LinearInput&)> observer;

  std::vector<TokenSlot> slots;
  Matrix states;       // tokens x hidden size
  Matrix embeddings;   // the first states, in a model with per-layer inputs
  Matrix projections;  // tokens x (queries, keys, values)
  Matrix attended;     // tokens x (heads x head size)
  Rotations rotations;
  Rotations local_rotations;
  LinearInput input;
  LinearInput widened;           // the feed-forward network's inner layer
  Matrix sublayer_output;        // where a norm comes before it joins the states
  std::array<Matrix, 2> halves;  // for a sublayer that combines two results

  Matrix expert_scores;  // tokens x experts
  Routing routing;
  std::array<ExpertBuffers, 8> experts;  // so many run at once, which bounds their memory

  std::vector<ThreadScratch> scratch;
};

}  // namespace paddock::cpu
