#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/os/files.h"

// Which of a model's files make up its tokenizer.
namespace paddock::text {

enum class VocabularyFormat { None, TokenizerJson, BytePairs, WordPiece, Tekken, SentencePiece };

struct VocabularyFile {
  VocabularyFormat format = VocabularyFormat::None;
  std::string_view name;

  // Such a file is converted once, and an artifact holds the result in its place.
  bool needs_conversion() const {
    return format == VocabularyFormat::Tekken || format == VocabularyFormat::SentencePiece;
  }
};

// For messages.
inline constexpr std::string_view kVocabularyNames =
    "tokenizer.json, vocab.json with merges.txt, vocab.txt, tekken.json or tokenizer.model";

using HasFile = std::function<bool(std::string_view name)>;

// Where a model has several, the first of kVocabularyNames.
VocabularyFile find_vocabulary(const HasFile& has);
VocabularyFile find_vocabulary(const Path& folder);

// Those of a model's files that Tokenizer or ChatTemplate would read, config.json included.
std::vector<std::string_view> tokenizer_files(const HasFile& has);

}  // namespace paddock::text
