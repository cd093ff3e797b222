#include "model/text/tokenizer/tokenizer_settings.h"

#include <algorithm>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/json/json_values.h"
#include "base/json/python_json.h"
#include "base/strings.h"
#include "model/text/tokenizer/formats/sentencepiece.h"
#include "model/text/tokenizer/formats/tekken.h"

namespace paddock::text {
namespace {

struct FamilyFacts {
  Family family;
  std::string_view name;  // how its class and its model types start, in lower case
  std::array<std::string_view, kNamedTokens.size()> usual_tokens;
};

constexpr std::string_view kEndOfText = "<|endoftext|>";
constexpr std::array<FamilyFacts, 6> kFamilies{{
    {Family::Gpt2, "gpt2", {kEndOfText, kEndOfText, kEndOfText}},
    {Family::Roberta, "roberta", {"<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"}},
    {Family::Qwen2, "qwen", {"", kEndOfText, kEndOfText, "", kEndOfText}},
    {Family::Bert, "bert", {"", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"}},
    {Family::Bert, "distilbert", {"", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"}},
    {Family::Llama, "llama", {"<s>", "</s>", "<unk>"}},
}};

std::string spelling_of(const Json& token) {
  return token.is_string() ? token.get<std::string>() : text_member(token, "content");
}

Family find_family(const TokenizerSettings& settings) {
  const std::string class_name = to_lower(text_member(settings.config, "tokenizer_class"));
  const std::string& name = class_name.empty() ? settings.model_type : class_name;
  for (const FamilyFacts& facts : kFamilies) {
    if (name.starts_with(facts.name)) return facts.family;
  }
  return Family::Other;
}

std::map<int64_t, Json> read_added_tokens(const Path& folder, const Json& config) {
  std::map<int64_t, Json> by_id;
  if (const Json& listed = member(config, "added_tokens_decoder"); listed.is_object()) {
    for (const auto& [id, token] : listed.items()) {
      by_id[parse_integer(id).value_or(-1)] = added_token(token, member(token, "special") == true);
    }
  } else if (!std::filesystem::exists(folder / "tokenizer.json")) {
    const Json older = read_optional_object(folder / "added_tokens.json");
    for (const auto& [spelling, id] : older.items()) {
      if (id.is_number_integer()) by_id[id.get<int64_t>()] = added_token(spelling, false);
    }
  }
  return by_id;
}

std::vector<Json> named_special_tokens(const Json& config) {
  std::vector<Json> tokens;
  const auto add = [&](const Json& token) {
    if (!spelling_of(token).empty()) tokens.push_back(added_token(token, true));
  };
  for (const std::string_view name : kNamedTokens) add(member(config, name));
  for (const std::string_view list : {"additional_special_tokens", "extra_special_tokens"}) {
    for (const Json& token : member(config, list)) add(token);
  }
  return tokens;
}

// Iterating over a lone number visits it once.
void add_end_ids(const Json& config, std::vector<Token>& ids) {
  for (const Json& id : member(config, "eos_token_id")) {
    if (id.is_number_unsigned()) ids.push_back(id.get<Token>());
  }
}

}  // namespace

std::string TokenizerSettings::token(std::string_view name) const {
  if (config.contains(name)) return spelling_of(member(config, name));
  if (vocabulary.needs_conversion()) return text_member(vocabulary_roles, name);
  const auto facts = std::ranges::find(kFamilies, family, &FamilyFacts::family);
  if (facts == kFamilies.end()) return "";
  const auto index = std::ranges::find(kNamedTokens, name) - kNamedTokens.begin();
  return std::string(facts->usual_tokens.at(index));
}

bool TokenizerSettings::flag(std::string_view name, bool otherwise) const {
  const Json& found = member(config, name);
  return found.is_boolean() ? found.get<bool>() : otherwise;
}

TokenizerSettings read_tokenizer_settings(const Path& folder) {
  const Json model = read_optional_object(folder / "config.json");
  TokenizerSettings settings;
  settings.model_type = text_member(model, "model_type");
  settings.config = read_optional_object(folder / "tokenizer_config.json");

  // In folders saved before the settings listed their added tokens, the map has the last word.
  const bool map_wins = !settings.config.contains("added_tokens_decoder");
  const Json map = read_optional_object(folder / "special_tokens_map.json");
  for (const auto& [name, token] : map.items()) {
    if (map_wins || !settings.config.contains(name)) settings.config[name] = token;
  }
  settings.family = find_family(settings);
  settings.vocabulary = find_vocabulary(folder);
  if (settings.vocabulary.format == VocabularyFormat::Tekken) {
    settings.vocabulary_roles = tekken_roles();
  } else if (settings.vocabulary.format == VocabularyFormat::SentencePiece) {
    settings.vocabulary_roles = sentencepiece_roles(folder / settings.vocabulary.name);
  }
  settings.added_tokens = read_added_tokens(folder, settings.config);
  settings.special_tokens = named_special_tokens(settings.config);
  add_end_ids(model, settings.end_ids);
  add_end_ids(member(model, "text_config"), settings.end_ids);
  add_end_ids(read_optional_object(folder / "generation_config.json"), settings.end_ids);
  const Json& text_model = member(model, "text_config");
  const Json& pad = member(text_model.is_object() ? text_model : model, "pad_token_id");
  if (pad.is_number_unsigned() && pad <= std::numeric_limits<Token>::max()) {
    settings.model_pad = pad.get<Token>();
  }
  return settings;
}

Json read_optional_object(const Path& path) {
  if (!std::filesystem::exists(path)) return Json::object();
  Json json = parse_python_json(read_stored_text(path), path.string());
  if (!json.is_object()) fail(ErrorKind::Invalid, "{} must hold a JSON object", path.string());
  return json;
}

Json added_token(const Json& given, bool special) {
  Json token = {{"content", spelling_of(given)}, {"special", special}, {"normalized", !special},
                {"single_word", false},          {"lstrip", false},    {"rstrip", false}};
  for (const std::string_view name : {"normalized", "single_word", "lstrip", "rstrip"}) {
    if (member(given, name).is_boolean()) token[name] = member(given, name);
  }
  return token;
}

Json template_frame(const Json& before, const Json& after) {
  Json frame = {{"type", "TemplateProcessing"}, {"special_tokens", Json::object()}};
  const auto add = [&](std::string_view kind, const Json& id) {
    frame["pair"].push_back({{kind, {{"id", id}, {"type_id", 0}}}});
  };
  const auto add_token = [&](const Json& token) {
    if (token.is_null()) return;
    add("SpecialToken", token[0]);
    frame["special_tokens"][token[0].get<std::string>()] = {
        {"id", token[0]}, {"ids", Json::array({token[1]})}, {"tokens", Json::array({token[0]})}};
  };
  for (const char* text : {"A", "B"}) {
    add_token(before);
    add("Sequence", text);
    add_token(after);
    frame.emplace("single", frame["pair"]);
  }
  return frame;
}

void refuse_lfs_pointer(const Path& file, std::string_view content) {
  if (!content.starts_with("version https://git-lfs")) return;
  fail(ErrorKind::Invalid, "{} is a Git LFS pointer; run `git lfs pull` in its repository",
       file.string());
}

}  // namespace paddock::text
