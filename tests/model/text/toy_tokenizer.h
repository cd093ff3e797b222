#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"
#include "base/token.h"

namespace paddock::text {

inline constexpr Token kBos = 256;
inline constexpr Token kEos = 257;
inline constexpr Token kTurnStart = 258;
inline constexpr Token kTurnEnd = 259;
inline constexpr Token kThink = 260;

inline constexpr std::string_view kChatMl =
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

// A model folder whose tokenizer has one token for each byte, with the byte's value as its id.
// Tests change `tokenizer` and `settings`, then call `write`.
struct ToyModel {
  TemporaryFolder folder;
  Json tokenizer;
  Json settings = {{"bos_token", "<s>"}, {"eos_token", {{"content", "</s>"}}}};

  ToyModel() {
    Json vocabulary;
    for (int byte = 0; byte < 256; ++byte) vocabulary[fmt::format("<0x{:02X}>", byte)] = byte;
    tokenizer["model"] = {
        {"type", "BPE"}, {"vocab", vocabulary}, {"merges", Json::array()}, {"byte_fallback", true}};
    tokenizer["decoder"] = {{"type", "ByteFallback"}};
    add_token("<s>", true);
    add_token("</s>", true);
    add_token("<|im_start|>", false);
    add_token("<|im_end|>", true);
    add_token("<think>", false);
  }

  void add_token(std::string_view spelling, bool special) {
    Json& added = tokenizer["added_tokens"];
    added.push_back({{"id", kBos + added.size()},
                     {"content", spelling},
                     {"special", special},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", false},
                     {"normalized", false}});
  }

  void add_bos() {
    tokenizer["post_processor"] = Json::parse(R"({"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
      "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
      "special_tokens": {"<s>": {"id": "<s>", "ids": [256], "tokens": ["<s>"]}}})");
  }

  void frame_like_bert() {
    tokenizer["post_processor"] =
        Json::parse(R"({"type": "BertProcessing", "cls": ["<s>", 256], "sep": ["</s>", 257]})");
  }

  void put(std::string_view name, std::string_view content) const {
    write_file(folder.path() / name, content);
  }

  const Path& write() const {
    put("tokenizer.json", tokenizer.dump());
    put("tokenizer_config.json", settings.dump());
    return folder.path();
  }
};

inline std::vector<Token> byte_tokens(std::string_view text) {
  std::vector<Token> tokens;
  for (const unsigned char byte : text) tokens.push_back(byte);
  return tokens;
}

}  // namespace paddock::text
