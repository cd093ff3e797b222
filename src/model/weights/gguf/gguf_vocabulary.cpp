#include "model/weights/gguf/gguf_vocabulary.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/encoding/base64.h"
#include "base/json/json_values.h"

namespace paddock::weights {
namespace {

constexpr std::string_view kSpaceMark = "\u2581";

enum TokenType { Normal = 1, Control = 3, UserDefined = 4, Unused = 5, Byte = 6 };

// llama.cpp knows the ways to split text before byte-level BPE by name.
struct Splitting {
  std::string_view name;
  std::string_view steps;  // as steps_of gives them
};

constexpr auto kSplittings = std::to_array<Splitting>({
    {"gpt-2", "words;"},
    {"smollm", "digits;words;"},
    {"llama-bpe", R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|)"
                  R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+;bytes;)"},
    {"qwen2", R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
              R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+;bytes;)"},
    {"tekken", R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
               R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
               R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+;bytes;)"},
});

std::string steps_of(const Json& splitter) {
  const Json& type = member(splitter, "type");
  if (type == "Sequence") {
    std::string steps;
    for (const Json& step : member(splitter, "pretokenizers")) steps += steps_of(step);
    return steps;
  }
  if (type == "Digits" && member(splitter, "individual_digits") == true) return "digits;";
  if (type == "ByteLevel" && member(splitter, "add_prefix_space") == false) {
    return member(splitter, "use_regex") == false ? "bytes;" : "words;";
  }
  const Json& pattern = member(member(splitter, "pattern"), "Regex");
  return pattern.is_string() ? pattern.get<std::string>() + ";" : "other;";
}

// Whether a text is read as if a space came before it.
bool prepends_space(const Json& tokenizer) {
  const Json& splitter = member(tokenizer, "pre_tokenizer");
  if (member(splitter, "type") == "Metaspace") return member(splitter, "prepend_scheme") != "never";
  const Json& steps = member(member(tokenizer, "normalizer"), "normalizers");
  return std::any_of(steps.begin(), steps.end(),
                     [](const Json& step) { return member(step, "type") == "Prepend"; });
}

struct Vocabulary {
  std::vector<std::string> tokens;
  std::vector<TokenType> types;

  Vocabulary(const Json& tokenizer, size_t rows) : types(rows, Unused) {
    for (size_t id = 0; id < rows; ++id) tokens.push_back(fmt::format("[PAD{}]", id));
    if (const Json& listed = tokenizer["model"]["vocab"]; listed.is_array()) {
      for (size_t id = 0; id < listed.size(); ++id) set(id, listed[id].at(0), Normal);
    } else {
      for (const auto& [text, id] : listed.get_ref<const Json::object_t&>()) set(id, text, Normal);
    }
    for (const Json& added : member(tokenizer, "added_tokens")) {
      set(added.at("id"), added.at("content"), added.at("special") == true ? Control : UserDefined);
    }
  }

  void set(size_t id, const std::string& text, TokenType type) {
    if (id >= tokens.size()) return;
    tokens[id] = text;
    types[id] = type;
  }

  Json id_of(std::string_view text) const {
    const auto found = std::ranges::find(tokens, text);
    return found == tokens.end() ? Json() : Json(found - tokens.begin());
  }
};

std::vector<std::string> merges_of(const Json& model, std::string_view between) {
  std::vector<std::string> merges;
  for (const Json& pair : model.at("merges")) {
    merges.push_back(fmt::format("{}{}{}", pair.at(0).get<std::string>(), between,
                                 pair.at(1).get<std::string>()));
  }
  return merges;
}

Json describe_byte_level(const Json& tokenizer) {
  const Json& normalizer = member(tokenizer, "normalizer");
  if (!normalizer.is_null() && member(normalizer, "type") != "NFC") return {};
  const std::string steps = steps_of(member(tokenizer, "pre_tokenizer"));
  const auto* splitting = std::ranges::find(kSplittings, steps, &Splitting::steps);
  if (splitting == kSplittings.end()) return {};
  return {
      {"model", "gpt2"}, {"pre", splitting->name}, {"merges", merges_of(tokenizer["model"], " ")}};
}

// llama.cpp first joins the pair that makes the token of the highest score.
Json describe_sentencepiece(const Json& tokenizer, Vocabulary& vocabulary) {
  std::unordered_map<std::string, float> score_of;
  for (const std::string& merged : merges_of(tokenizer["model"], "")) {
    score_of.emplace(merged, -static_cast<float>(score_of.size()));
  }
  std::vector<float> scores;
  for (size_t id = 0; id < vocabulary.tokens.size(); ++id) {
    const std::string& token = vocabulary.tokens[id];
    if (token.size() == 6 && token.starts_with("<0x")) vocabulary.types[id] = Byte;
    scores.push_back(score_of.contains(token) ? score_of[token] : -1e9F);
  }
  return {{"model", "llama"}, {"scores", scores}, {"add_space_prefix", prepends_space(tokenizer)}};
}

// llama.cpp has SentencePiece's own normalizer for this kind, and cannot fall back to bytes.
Json describe_unigram(const Json& tokenizer, const Vocabulary& vocabulary) {
  const Json& model = tokenizer["model"];
  const Json& frame = member(member(tokenizer, "post_processor"), "single");
  if (member(model, "byte_fallback") == true || frame.empty() ||
      member(member(tokenizer, "pre_tokenizer"), "type") != "Metaspace") {
    return {};
  }
  Json section = {{"model", "t5"},
                  {"add_space_prefix", prepends_space(tokenizer)},
                  {"add_eos_token", frame.back().contains("SpecialToken")},
                  {"remove_extra_whitespaces", false}};
  const Json& normalizer = member(tokenizer, "normalizer");
  if (!normalizer.is_null() && member(normalizer, "type") != "Sequence") return {};
  for (const Json& step : member(normalizer, "normalizers")) {
    const Json& pattern = member(step, "pattern");
    if (member(step, "type") == "Precompiled") {
      const auto rules = decode_base64(text_member(step, "precompiled_charsmap")).value_or("");
      section["precompiled_charsmap"] = Json::binary({rules.begin(), rules.end()});
    } else if (member(pattern, "Regex") == " {2,}") {
      section["remove_extra_whitespaces"] = true;
    } else if (member(pattern, "Regex") != R"( \z)" && member(pattern, "String") != " ") {
      return {};
    }
  }
  std::vector<float> scores(vocabulary.tokens.size());
  for (size_t id = 0; id < std::min(scores.size(), model["vocab"].size()); ++id) {
    scores[id] = model["vocab"][id].at(1);
  }
  section["scores"] = scores;
  return section;
}

// llama.cpp always lowers the case, and marks the starts of words instead of their continuations.
Json describe_wordpiece(const Json& tokenizer, Vocabulary& vocabulary) {
  if (member(member(tokenizer, "normalizer"), "lowercase") != true) return {};
  for (size_t id = 0; id < vocabulary.tokens.size(); ++id) {
    std::string& token = vocabulary.tokens[id];
    if (vocabulary.types[id] != Normal) continue;
    token = token.starts_with("##") ? token.substr(2) : std::string(kSpaceMark) + token;
  }
  return {{"model", "bert"},
          {"bos_token_id", vocabulary.id_of("[CLS]")},
          {"seperator_token_id", vocabulary.id_of("[SEP]")},  // GGUF's own spelling
          {"mask_token_id", vocabulary.id_of("[MASK]")}};
}

// Null if the format cannot express it.
Json describe_tokens(const Json& tokenizer, const VocabularySettings& settings) {
  const Json& model = member(tokenizer, "model");
  if (!member(model, "vocab").is_structured()) return {};
  Vocabulary vocabulary(tokenizer, settings.rows);
  Json section;
  if (member(model, "type") == "WordPiece") {
    section = describe_wordpiece(tokenizer, vocabulary);
  } else if (member(model, "type") == "Unigram") {
    section = describe_unigram(tokenizer, vocabulary);
  } else if (member(model, "type") == "BPE") {
    section = member(model, "byte_fallback") == true ? describe_sentencepiece(tokenizer, vocabulary)
                                                     : describe_byte_level(tokenizer);
  }
  if (section.is_null()) return {};

  section["tokens"] = vocabulary.tokens;
  section["token_type"] = vocabulary.types;
  if (section["model"] != "bert") section["add_bos_token"] = settings.adds_bos;
  const auto add_role = [&](const char* key, std::optional<Token> token) {
    if (token && static_cast<size_t>(*token) < settings.rows) section.emplace(key, *token);
  };
  add_role("bos_token_id", settings.bos);
  add_role("eos_token_id", settings.eos);
  if (settings.turn_end != settings.eos) add_role("eot_token_id", settings.turn_end);
  add_role("unknown_token_id", settings.unknown);
  add_role("padding_token_id", settings.pad);
  return section;
}

}  // namespace

Json describe_vocabulary(const Json& tokenizer, const VocabularySettings& settings) {
  Json metadata{{"tokenizer.ggml.model", "none"}};
  Json section = describe_tokens(tokenizer, settings);
  for (const auto& [key, value] : section.items()) {
    if (!value.is_null()) metadata["tokenizer.ggml." + key] = std::move(value);
  }
  if (settings.chat_template) metadata["tokenizer.chat_template"] = *settings.chat_template;
  return metadata;
}

}  // namespace paddock::weights
