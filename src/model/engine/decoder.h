#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/token.h"

namespace paddock::engine {

// A run of tokens whose keys and values a decoder holds.
enum class SequenceId : int {};

// Tokens to add to the end of one sequence.
struct Extension {
  SequenceId sequence;
  std::span<const Token> tokens;
  size_t outputs = 1;  // how many of the last tokens want an output row
};

enum class Output { Logits, Hidden };

// A view of equally long rows.
struct Rows {
  float* data = nullptr;
  size_t count = 0;
  size_t width = 0;
  size_t stride = 0;

  std::span<float> operator[](size_t row) const { return {data + row * stride, width}; }
};

// KV memory comes in pages. A sequence of n tokens holds ceil(n / page_tokens) of them. A fork
// shares its parent's, and whichever of the two first extends a shared, part-filled page copies it.
struct Capacity {
  size_t page_tokens = 0;
  size_t page_bytes = 0;
  size_t total_pages = 0;
  size_t free_pages = 0;
  size_t max_sequences = SIZE_MAX;  // with that many, `create` and `fork` throw Busy
  size_t max_rows = 64;             // sequences that are worth decoding in one step

  // Not zero if every step pays for all pages in use, whichever sequences it extends. Idle
  // sequences should then be saved and released, up to this many tokens in all.
  size_t max_saved_tokens = 0;
};

// A copy of a sequence in the host's memory, which holds no pages.
struct SavedSequence {
  size_t length = 0;
  std::vector<uint8_t> bytes;
};

// A causal language model with a KV cache. Not thread-safe.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual size_t vocabulary_size() const = 0;
  virtual size_t context_length() const = 0;
  virtual Capacity capacity() const = 0;

  virtual SequenceId create() = 0;
  virtual SequenceId fork(SequenceId parent) = 0;
  virtual void truncate(SequenceId sequence, size_t length) = 0;
  virtual void release(SequenceId sequence) = 0;
  virtual size_t length(SequenceId sequence) const = 0;

  // For a decoder with `max_saved_tokens`. Each gives nothing if it fails, as for want of pages.
  virtual std::optional<SavedSequence> save(SequenceId /*sequence*/) { return std::nullopt; }
  virtual std::optional<SequenceId> restore(const SavedSequence& /*saved*/) { return std::nullopt; }

  // Extends each sequence, which may appear once, and returns the wanted rows in the batch's order.
  // The caller may change them; they last until the next call. Forks that stand next to each other
  // in the batch read their shared past once.
  //
  // Throws Invalid for a token outside the vocabulary or a sequence past the context length, and
  // Busy if the free pages do not suffice. No sequence has changed then.
  virtual Rows forward(std::span<const Extension> batch, Output output) = 0;
};

}  // namespace paddock::engine
