#include "model/text/tokenizer/tokenizer_source.h"

#include <map>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "model/text/tokenizer/formats/legacy_tokenizer.h"
#include "model/text/tokenizer/formats/sentencepiece.h"
#include "model/text/tokenizer/formats/tekken.h"

namespace paddock::text {
namespace {

constexpr int64_t kMaxTokens = 1 << 22;

constexpr std::string_view kTekkenPattern =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

std::string read_tokenizer_json(const Path& folder, const TokenizerSettings& settings) {
  const Path file = folder / settings.vocabulary.name;
  switch (settings.vocabulary.format) {
    case VocabularyFormat::TokenizerJson: {
      std::string text = read_stored_text(file);
      refuse_lfs_pointer(file, text);
      return text;
    }
    case VocabularyFormat::BytePairs:
      return dump_json(byte_pair_json(folder, settings));
    case VocabularyFormat::WordPiece:
      return dump_json(word_piece_json(folder, settings));
    case VocabularyFormat::Tekken:
      return dump_json(tekken_json(file, settings));
    case VocabularyFormat::SentencePiece:
      return dump_json(sentencepiece_json(file, settings));
    case VocabularyFormat::None:
      break;
  }
  fail(ErrorKind::Invalid,
       "the model has no {}; copy it from the base model, or name that with --tokenizer",
       kVocabularyNames);
}

// Fine-tunes often add their turn markers without calling them special.
bool looks_like_a_control(std::string_view spelling) {
  return (spelling.starts_with("<|") && spelling.ends_with("|>")) ||
         (spelling.starts_with("<｜") && spelling.ends_with("｜>"));
}

Json tokens_to_add(const LoadedTokenizer& loaded, const TokenizerSettings& settings) {
  std::vector<Json> tokens;
  std::map<std::string, size_t> places;
  const auto place_of = [&](const Json& token) -> Json& {
    const auto [place, is_new] = places.emplace(token["content"], tokens.size());
    if (is_new) tokens.push_back(token);
    return tokens[place->second];
  };
  for (const Json& entry : loaded.description["added_tokens"]) place_of(entry[1]);
  for (const auto& [id, token] : settings.added_tokens) place_of(token) = token;
  for (const Json& token : settings.special_tokens) place_of(token)["special"] = true;
  for (const std::string_view name : kNamedTokens) {
    const std::string usual = settings.token(name);
    if (!paddock_tokenizer_has(loaded.handle.get(), bridge::lend(usual))) continue;
    place_of(added_token(usual, true))["special"] = true;
  }
  for (Json& token : tokens) {
    if (looks_like_a_control(token["content"].get<std::string>())) token["special"] = true;
  }
  return tokens;
}

bool is_mistral(const TokenizerSettings& settings) {
  return settings.model_type.starts_with("mistral") || settings.model_type.starts_with("ministral");
}

// Older conversions put a space before every stretch of text, even after a control token.
// transformers rebuilds those of its Llama class by the settings.
void rebuild_llama(const Json& description, const TokenizerSettings& settings, Json& changes) {
  const Json& normalizer = description["normalizer"];
  const Json::json_pointer first_step("/normalizers/0/type");
  if (settings.family != Family::Llama || is_mistral(settings)) return;
  if (!normalizer.contains(first_step) || normalizer[first_step] != "Prepend") return;
  std::string_view scheme = settings.flag("legacy", false) ? "always" : "first";
  if (!settings.flag("add_prefix_space", true)) scheme = "never";
  changes["normalizer"] = nullptr;
  changes["pre_tokenizer"] = {
      {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", scheme}, {"split", false}};
}

void check_tekken(LoadedTokenizer& loaded, bool fix, Json& changes) {
  constexpr int64_t kLargeVocabulary = 100'000;
  const bool is_tekken = loaded.description["highest_id"] > kLargeVocabulary ||
                         paddock_tokenizer_has(loaded.handle.get(), bridge::lend("[INST]"));
  const Json::json_pointer pattern("/pretokenizers/0/pattern/Regex");
  Json pre_tokenizer = loaded.description["pre_tokenizer"];
  if (!is_tekken || !pre_tokenizer.contains(pattern)) return;
  if (!pre_tokenizer[pattern].get<std::string>().starts_with("(?i:'s|'t|")) return;
  if (fix) {
    pre_tokenizer[pattern] = kTekkenPattern;
    changes["pre_tokenizer"] = pre_tokenizer;
  } else {
    loaded.warnings.emplace_back(
        "this Mistral tokenizer was saved with the generic split pattern, not Tekken's, so some "
        "text is split differently than in pre-training; set fix_mistral_regex to switch it, "
        "unless the model was fine-tuned with it as it is");
  }
}

}  // namespace

LoadedTokenizer load_tokenizer(const Path& folder, const TokenizerSettings& settings,
                               const TokenizerOptions& options) {
  const std::string failure = fmt::format(
      "the tokenizer.json or vocabulary in {} is broken; save it again with transformers",
      folder.string());
  bridge::Tokenizer* made = nullptr;
  take(paddock_tokenizer_new(bridge::lend(read_tokenizer_json(folder, settings)), &made), failure);
  LoadedTokenizer loaded{.handle = {made, bridge::paddock_tokenizer_free}};
  const auto describe = [&] {
    return Json::parse(take(paddock_tokenizer_describe(made), failure));
  };
  loaded.description = describe();
  if (loaded.description["highest_id"] >= kMaxTokens) {
    fail(ErrorKind::Invalid, "{}: it has an id past {}", failure, kMaxTokens);
  }

  Json changes = {{"added_tokens", tokens_to_add(loaded, settings)}};
  rebuild_llama(loaded.description, settings, changes);
  if (is_mistral(settings)) {
    const bool fix = options.fix_mistral_regex || settings.flag("fix_mistral_regex", false);
    check_tekken(loaded, fix, changes);
  }
  take(paddock_tokenizer_amend(made, bridge::lend(dump_json(changes))), failure);
  loaded.description = describe();
  return loaded;
}

}  // namespace paddock::text
