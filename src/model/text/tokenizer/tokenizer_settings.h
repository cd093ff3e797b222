#pragma once

#include <nlohmann/json.hpp>

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"
#include "base/token.h"
#include "model/text/tokenizer/tokenizer_files.h"

namespace paddock::text {

// The tokenizer classes of transformers that bring settings of their own.
enum class Family { Other, Gpt2, Roberta, Qwen2, Bert, Llama };

// What a model's folder says about its tokenizer outside tokenizer.json.
struct TokenizerSettings {
  Family family = Family::Other;
  std::string model_type;
  VocabularyFile vocabulary;
  Json vocabulary_roles;  // "bos_token" and the like, where that file has them
  Json config;            // tokenizer_config.json, completed by special_tokens_map.json

  // Added tokens as tokenizer.json writes them: those of the settings by id, and the
  // special ones that the settings name.
  std::map<int64_t, Json> added_tokens;
  std::vector<Json> special_tokens;

  std::vector<Token> end_ids;      // from config.json and generation_config.json
  std::optional<Token> model_pad;  // config.json's pad_token_id

  // The spelling of "bos_token" and the like, or the vocabulary's or the family's usual one, or "".
  std::string token(std::string_view name) const;
  bool flag(std::string_view name, bool otherwise) const;
};

inline constexpr std::array<std::string_view, 7> kNamedTokens = {
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"};

// Any of the files may be missing. Throws Invalid, naming the file, for one that is broken.
TokenizerSettings read_tokenizer_settings(const Path& folder);

// An empty object if there is no such file.
Json read_optional_object(const Path& path);

// An added token with all its fields, from a spelling or from an object with some of them.
Json added_token(const Json& given, bool special);

// A post-processor that puts a token before each text and one after. Each is [spelling, id] or
// null.
Json template_frame(const Json& before, const Json& after);

// Throws Invalid if `content` is what Git leaves in place of a large file.
void refuse_lfs_pointer(const Path& file, std::string_view content);

}  // namespace paddock::text
