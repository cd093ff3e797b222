#include "model/text/tokenizer/formats/legacy_tokenizer.h"

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/strings.h"

namespace paddock::text {
namespace {

constexpr std::string_view kQwenPattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|)"
    R"(\s*[\r\n]+|\s+(?!\S)|\s+)";

std::vector<std::string> read_lines(const Path& path) {
  const std::string text = read_stored_text(path);
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end() - (lines.back().empty() ? 1 : 0)};
}

Json spelling_and_id(const Json& vocabulary, const std::string& spelling) {
  if (!vocabulary.contains(spelling)) {
    fail(ErrorKind::Invalid,
         "the tokenizer's vocabulary lacks its special token '{}'; add the model's tokenizer.json",
         excerpt(spelling));
  }
  return Json::array({spelling, vocabulary[spelling]});
}

Json encoder_frame(std::string_view type, const Json& vocabulary,
                   const TokenizerSettings& settings) {
  return {{"type", type},
          {"cls", spelling_and_id(vocabulary, settings.token("cls_token"))},
          {"sep", spelling_and_id(vocabulary, settings.token("sep_token"))}};
}

}  // namespace

Json byte_pair_json(const Path& folder, const TokenizerSettings& settings) {
  const Json vocabulary = read_optional_object(folder / "vocab.json");
  std::vector<std::string> merges = read_lines(folder / "merges.txt");
  std::erase_if(merges, [](auto& line) { return line.empty() || line.starts_with("#version"); });
  const Json byte_level = {{"type", "ByteLevel"},
                           {"add_prefix_space", settings.flag("add_prefix_space", false)},
                           {"trim_offsets", true},
                           {"use_regex", settings.family != Family::Qwen2}};
  Json json = {{"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", merges}}},
               {"pre_tokenizer", byte_level},
               {"decoder", byte_level}};
  if (settings.family == Family::Qwen2) {
    const Json words = {{"type", "Split"},
                        {"pattern", {{"Regex", kQwenPattern}}},
                        {"behavior", "Isolated"},
                        {"invert", false}};
    json["normalizer"] = {{"type", "NFC"}};
    json["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {words, byte_level}}};
  }
  if (settings.family == Family::Roberta) {
    json["post_processor"] = encoder_frame("RobertaProcessing", vocabulary, settings);
    json["post_processor"].update(Json{{"trim_offsets", true}, {"add_prefix_space", false}});
  } else if (settings.flag("add_bos_token", false)) {
    json["post_processor"] =
        template_frame(spelling_and_id(vocabulary, settings.token("bos_token")), nullptr);
  }
  return json;
}

Json word_piece_json(const Path& folder, const TokenizerSettings& settings) {
  Json vocabulary = Json::object();
  for (size_t id = 0; const std::string& piece : read_lines(folder / "vocab.txt")) {
    vocabulary[piece] = id++;
  }
  const bool lowercase = settings.flag("do_lower_case", true);
  return {{"model",
           {{"type", "WordPiece"},
            {"vocab", vocabulary},
            {"unk_token", settings.token("unk_token")},
            {"continuing_subword_prefix", "##"},
            {"max_input_chars_per_word", 100}}},
          {"normalizer",
           {{"type", "BertNormalizer"},
            {"clean_text", true},
            {"handle_chinese_chars", settings.flag("tokenize_chinese_chars", true)},
            {"strip_accents", settings.flag("strip_accents", lowercase)},
            {"lowercase", lowercase}}},
          {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
          {"post_processor", encoder_frame("BertProcessing", vocabulary, settings)},
          {"decoder", {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}}}};
}

}  // namespace paddock::text
