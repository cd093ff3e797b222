#pragma once

#include <optional>
#include <string>

#include "base/json/json.h"
#include "base/token.h"

namespace paddock::weights {

// What tokenizer.json does not say of a tokenizer.
struct VocabularySettings {
  size_t rows = 0;  // of the embedding; the vocabulary is padded or cut to this
  std::optional<Token> bos;
  std::optional<Token> eos;
  std::optional<Token> turn_end;  // by its chat template
  std::optional<Token> unknown;
  std::optional<Token> pad;
  bool adds_bos = false;
  std::optional<std::string> chat_template;
};

// The "tokenizer." metadata for a tokenizer.json as the `tokenizers` library writes it. Paddock
// never reads it back: it is there for other programs. Where they would split text differently, the
// tokenizer's model is "none", and they take only token ids.
Json describe_vocabulary(const Json& tokenizer, const VocabularySettings& settings);

}  // namespace paddock::weights
