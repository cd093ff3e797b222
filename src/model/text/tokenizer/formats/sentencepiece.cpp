#include "model/text/tokenizer/formats/sentencepiece.h"

#include <algorithm>

#include "base/encoding/base64.h"
#include "base/error.h"
#include "model/text/bridge.h"
#include "model/text/tokenizer/formats/pieces.h"

namespace paddock::text {
namespace {

constexpr int kUnigram = 1;
constexpr int kBpe = 2;

// See paddock_sentencepiece_read.
Json read_proto(const Path& file) {
  constexpr uint64_t kMaxBytes = uint64_t{16} << 20U;
  const std::string bytes = read_file(file, kMaxBytes);
  refuse_lfs_pointer(file, bytes);
  return Json::parse(
      take(paddock_sentencepiece_read(bridge::lend(bytes), kMaxPieces),
           fmt::format("{} is not a SentencePiece model (add the model's tokenizer.json)",
                       file.string())));
}

std::vector<Piece> pieces_in_proto(const Json& proto) {
  std::vector<Piece> pieces;
  for (const Json& piece : proto["pieces"]) {
    if (!piece[1].is_number() || piece[2] < Piece::Kind::Normal || piece[2] > Piece::Kind::Byte) {
      fail(ErrorKind::Invalid, "its token {} has a bad score or type", pieces.size());
    }
    pieces.push_back({piece[0], piece[1], piece[2].get<Piece::Kind>()});
  }
  return pieces;
}

Json unigram_json(const std::vector<Piece>& pieces) {
  // The library would find any piece in a text, such as "<0x0A>", where SentencePiece finds none.
  constexpr double kNeverChosen = -1e6;
  Json vocabulary = Json::array();
  for (const Piece& piece : pieces) {
    const double score = piece.kind == Piece::Kind::Normal ? piece.score : kNeverChosen;
    vocabulary.push_back(Json::array({piece.text, score}));
  }
  return {{"type", "Unigram"}, {"vocab", std::move(vocabulary)}};
}

Json model_of_proto(const Json& proto, const std::vector<Piece>& pieces) {
  const auto unknown = std::ranges::find(pieces, Piece::Kind::Unknown, &Piece::kind);
  if (unknown == pieces.end()) fail(ErrorKind::Invalid, "it has no token for unknown text");
  Json model;
  if (proto["model_type"] == kUnigram) {
    model = unigram_json(pieces);
    model["unk_id"] = unknown - pieces.begin();
  } else if (proto["model_type"] == kBpe) {
    model = bpe_json(pieces);
    model.update(Json{{"unk_token", unknown->text}, {"fuse_unk", true}});
  } else {
    fail(ErrorKind::Invalid, "it splits text into words or letters, not by BPE or Unigram");
  }
  model["byte_fallback"] = proto["byte_fallback"];
  return model;
}

Json replacing(std::string_view kind, std::string_view pattern, std::string_view content) {
  return {{"type", "Replace"}, {"pattern", {{kind, pattern}}}, {"content", content}};
}

Json normalizer_of_proto(const Json& proto) {
  Json steps = Json::array();
  if (const auto rules = proto["precompiled_charsmap"].get<std::vector<uint8_t>>();
      !rules.empty()) {
    steps.push_back(
        {{"type", "Precompiled"},
         {"precompiled_charsmap", encode_base64(std::string(rules.begin(), rules.end()))}});
  }
  if (proto["remove_extra_whitespaces"] == true) {
    steps.push_back(replacing("Regex", " {2,}", " "));
    steps.push_back(replacing("Regex", R"( \z)", ""));
  }
  steps.push_back(replacing("String", " ", kSpaceMark));
  return {{"type", "Sequence"}, {"normalizers", steps}};
}

// Where a space is put in: before a whole text, and with `legacy` after each added token too.
std::string_view prepend_scheme(const Json& proto, const TokenizerSettings& settings) {
  if (proto["add_dummy_prefix"] == false || !settings.flag("add_prefix_space", true))
    return "never";
  return settings.flag("legacy", false) ? "always" : "first";
}

}  // namespace

Json sentencepiece_json(const Path& file, const TokenizerSettings& settings) {
  const Json proto = read_proto(file);
  try {
    if (proto["treat_whitespace_as_suffix"] == true) {
      fail(ErrorKind::Invalid, "it puts spaces at the ends of words");
    }
    std::vector<Piece> pieces = pieces_in_proto(proto);
    place_added_tokens(pieces, settings);
    const std::string_view scheme = prepend_scheme(proto, settings);
    Json decoders = {
        replacing("String", kSpaceMark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}};
    if (scheme != "never") {
      decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
    }
    return {{"added_tokens", added_tokens_json(pieces)},
            {"normalizer", normalizer_of_proto(proto)},
            {"pre_tokenizer",
             {{"type", "Metaspace"},
              {"replacement", kSpaceMark},
              {"prepend_scheme", scheme},
              {"split", false}}},
            {"model", model_of_proto(proto, pieces)},
            {"post_processor", frame_json(pieces, settings)},
            {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}}};
  } catch (const Error& error) {
    fail(error.kind(), "{} cannot be used, as {}; add the model's tokenizer.json", file.string(),
         error.what());
  }
}

Json sentencepiece_roles(const Path& file) {
  const Json proto = read_proto(file);
  Json roles = Json::object();
  for (const Json& piece : proto["pieces"]) {
    if (piece[2] == Piece::Kind::Unknown) roles["unk_token"] = piece[0];
    if (piece[2] != Piece::Kind::Control) continue;
    for (const std::string role : {"bos", "eos", "pad"}) {
      if (piece[0] == proto[role + "_piece"]) roles[role + "_token"] = piece[0];
    }
  }
  return roles;
}

}  // namespace paddock::text
