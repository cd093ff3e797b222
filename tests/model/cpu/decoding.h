#pragma once

#include <cmath>
#include <random>
#include <ranges>

#include "model/cpu/scalar_transformer.h"
#include "model/engine/decoder.h"

namespace paddock::cpu {

using Tokens = std::vector<Token>;

inline Tokens random_tokens(size_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  Tokens tokens(count);
  for (Token& token : tokens) token = static_cast<Token>(random() % 83);
  return tokens;
}

inline std::vector<Vector> copy_of(const engine::Rows& rows) {
  std::vector<Vector> copy;
  copy.reserve(rows.count);
  for (size_t row = 0; row < rows.count; ++row) copy.emplace_back(std::from_range, rows[row]);
  return copy;
}

inline std::vector<Vector> extend(engine::Decoder& decoder, engine::SequenceId sequence,
                                  std::span<const Token> tokens, size_t outputs = 1,
                                  engine::Output output = engine::Output::Logits) {
  const engine::Extension extension{sequence, tokens, outputs};
  return copy_of(decoder.forward({&extension, 1}, output));
}

inline Vector last_logits(engine::Decoder& decoder, const Tokens& tokens) {
  return extend(decoder, decoder.create(), tokens).front();
}

// The root of the squared difference from the scalar twin over the squared reference, for all
// tokens' logits.
inline double logit_error(engine::Decoder& decoder, const weights::Model& model) {
  const Tokens tokens = random_tokens(37);
  const auto logits = extend(decoder, decoder.create(), tokens, tokens.size());
  ScalarTransformer twin(model);
  const auto hidden = twin.hidden(tokens);
  double error = 0;
  double size = 0;
  for (size_t token = 0; token < tokens.size(); ++token) {
    for (const auto [ours, right] : std::views::zip(logits[token], twin.logits(hidden[token]))) {
      error += (ours - right) * (ours - right);
      size += right * right;
    }
  }
  return std::sqrt(error / size);
}

}  // namespace paddock::cpu
