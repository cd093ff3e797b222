#include "model/text/tokenizer/formats/tekken.h"

#include <array>

#include "base/encoding/base64.h"
#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/json/json_values.h"
#include "model/text/tokenizer/formats/pieces.h"
#include "model/text/tokenizer/piece_decoder.h"

namespace paddock::text {
namespace {

// The control tokens of a file that lists none, as those up to version 7 may.
constexpr auto kUnlistedControls = std::to_array<std::string_view>({"<unk>",
                                                                    "<s>",
                                                                    "</s>",
                                                                    "[INST]",
                                                                    "[/INST]",
                                                                    "[AVAILABLE_TOOLS]",
                                                                    "[/AVAILABLE_TOOLS]",
                                                                    "[TOOL_RESULTS]",
                                                                    "[/TOOL_RESULTS]",
                                                                    "[TOOL_CALLS]",
                                                                    "[IMG]",
                                                                    "<pad>",
                                                                    "[IMG_BREAK]",
                                                                    "[IMG_END]",
                                                                    "[PREFIX]",
                                                                    "[MIDDLE]",
                                                                    "[SUFFIX]",
                                                                    "[SYSTEM_PROMPT]",
                                                                    "[/SYSTEM_PROMPT]",
                                                                    "[TOOL_CONTENT]"});

Json read_tekken(const Path& file) {
  const std::string text = read_stored_text(file);
  refuse_lfs_pointer(file, text);
  return parse_json(text, file.string());
}

size_t count_in_config(const Json& tekken, std::string_view name) {
  const Json& count = member(member(tekken, "config"), name);
  if (!count.is_number_unsigned() || count > kMaxPieces) {
    fail(ErrorKind::Invalid, "its config has no {} from 0 to {}", name, kMaxPieces);
  }
  return count;
}

std::vector<Piece> control_pieces(const Json& tekken) {
  std::vector<Piece> pieces;
  const auto add = [&](std::string_view text) {
    pieces.push_back({std::string(text), 0, Piece::Kind::Control});
  };
  if (const Json& listed = member(tekken, "special_tokens"); listed.is_null()) {
    std::ranges::for_each(kUnlistedControls, add);
  } else {
    for (const Json& token : listed) {
      if (member(token, "rank") != pieces.size()) {
        fail(ErrorKind::Invalid, "its special token {} is out of order", pieces.size());
      }
      add(text_member(token, "token_str"));
    }
  }
  const size_t count = count_in_config(tekken, "default_num_special_tokens");
  if (pieces.size() > count) fail(ErrorKind::Invalid, "it has over {} special tokens", count);
  while (pieces.size() < count) add(fmt::format("<SPECIAL_{}>", pieces.size()));
  return pieces;
}

// The file holds more ranks than the model has rows for.
void add_ranked_pieces(const Json& tekken, std::vector<Piece>& pieces) {
  constexpr size_t kBytes = 256;
  const size_t size = count_in_config(tekken, "default_vocab_size");
  const Json& ranked = member(tekken, "vocab");
  if (!ranked.is_array() || size < pieces.size() + kBytes || size > pieces.size() + ranked.size()) {
    fail(ErrorKind::Invalid, "its vocab does not fit its default_vocab_size of {}", size);
  }
  for (size_t rank = 0; pieces.size() < size; ++rank) {
    const std::string bytes = decode_base64(text_member(ranked[rank], "token_bytes")).value_or("");
    if (member(ranked[rank], "rank") != rank || (rank < kBytes) != (bytes.size() == 1)) {
      fail(ErrorKind::Invalid, "its token of rank {} is damaged or out of order", rank);
    }
    pieces.push_back({to_byte_level(bytes), -static_cast<double>(rank)});
  }
}

}  // namespace

Json tekken_json(const Path& file, const TokenizerSettings& settings) {
  Json tekken = read_tekken(file);
  try {
    const std::string pattern = text_member(member(tekken, "config"), "pattern");
    if (pattern.empty()) fail(ErrorKind::Invalid, "its config has no pattern");
    std::vector<Piece> pieces = control_pieces(tekken);
    add_ranked_pieces(tekken, pieces);
    tekken.clear();
    place_added_tokens(pieces, settings);

    Json model = bpe_json(pieces);
    model["ignore_merges"] = true;  // a word that is a token is not built up
    const Json words = {{"type", "Split"},
                        {"pattern", {{"Regex", pattern}}},
                        {"behavior", "Isolated"},
                        {"invert", false}};
    const Json bytes = {{"type", "ByteLevel"},
                        {"add_prefix_space", false},
                        {"trim_offsets", true},
                        {"use_regex", false}};
    return {{"added_tokens", added_tokens_json(pieces)},
            {"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", {words, bytes}}}},
            {"model", std::move(model)},
            {"post_processor", frame_json(pieces, settings)},
            {"decoder", bytes}};
  } catch (const Error& error) {
    fail(error.kind(), "{} cannot be used, as {}; copy it again from the base model", file.string(),
         error.what());
  }
}

Json tekken_roles() {
  return {
      {"bos_token", "<s>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}, {"pad_token", "<pad>"}};
}

TekkenChat read_tekken_chat(const Path& file) {
  const Json tekken = read_tekken(file);
  const Json& effort = member(member(tekken, "model_settings_builder"), "reasoning_effort");
  return {text_member(member(tekken, "config"), "version"), text_member(effort, "default")};
}

}  // namespace paddock::text
