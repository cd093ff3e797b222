#include "model/text/tokenizer/tokenizer_files.h"

#include <array>

namespace paddock::text {

VocabularyFile find_vocabulary(const HasFile& has) {
  using enum VocabularyFormat;
  // Mistral's copies of tokenizer.model have the version of their chat format in the name.
  static constexpr auto kFiles = std::to_array<VocabularyFile>({
      {TokenizerJson, "tokenizer.json"},
      {BytePairs, "vocab.json"},
      {WordPiece, "vocab.txt"},
      {Tekken, "tekken.json"},
      {SentencePiece, "tokenizer.model.v7m1"},
      {SentencePiece, "tokenizer.model.v7"},
      {SentencePiece, "tokenizer.model.v3"},
      {SentencePiece, "tokenizer.model.v2"},
      {SentencePiece, "tokenizer.model.v1"},
      {SentencePiece, "tokenizer.model"},
  });
  for (const VocabularyFile& file : kFiles) {
    if (has(file.name) && (file.format != BytePairs || has("merges.txt"))) return file;
  }
  return {};
}

VocabularyFile find_vocabulary(const Path& folder) {
  return find_vocabulary([&](std::string_view name) { return exists(folder / name); });
}

std::vector<std::string_view> tokenizer_files(const HasFile& has) {
  std::vector<std::string_view> names(
      {"added_tokens.json", "chat_template.jinja", "chat_template.json", "config.json",
       "generation_config.json", "merges.txt", "special_tokens_map.json", "tokenizer.json",
       "tokenizer_config.json", "vocab.json", "vocab.txt"});
  if (const VocabularyFile file = find_vocabulary(has); file.needs_conversion()) {
    names.push_back(file.name);
  }
  if (!has("chat_template.jinja")) names.emplace_back("processor_config.json");
  std::erase_if(names, std::not_fn(has));
  return names;
}

}  // namespace paddock::text
