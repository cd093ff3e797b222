#pragma once

#include <span>

#include "model/engine/decoder.h"

namespace paddock::engine {

struct EncoderInput {
  std::span<const Token> tokens;
  std::span<const int> segments;  // the tokenizer's type ids; empty means all 0
};

enum class Pooling { FirstToken, Mean };

// A model that reads a whole text at once, such as BERT. Not thread-safe.
class Encoder {
 public:
  virtual ~Encoder() = default;

  virtual size_t context_length() const = 0;

  // One row for each input, from its tokens' final hidden states; valid until the next call. Throws
  // Invalid for an input that is empty or too long, or a token outside the vocabulary.
  virtual Rows encode(std::span<const EncoderInput> inputs, Pooling pooling) = 0;
};

// Writes the mean of `count` rows, from row `first` on.
void mean_of_rows(const Rows& rows, size_t first, size_t count, std::span<float> mean);

}  // namespace paddock::engine
