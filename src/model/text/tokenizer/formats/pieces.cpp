#include "model/text/tokenizer/formats/pieces.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::text {
namespace {

using PieceIds = std::unordered_map<std::string_view, size_t>;

PieceIds index_pieces(const std::vector<Piece>& pieces) {
  PieceIds ids;
  for (const Piece& piece : pieces) {
    if (piece.text.empty() || !ids.emplace(piece.text, ids.size()).second) {
      fail(ErrorKind::Invalid, "its token {} ('{}') is empty, or has two ids", ids.size(),
           excerpt(piece.text));
    }
  }
  return ids;
}

// Text must not merge into a marker. Gemma's runs of spaces are user-defined pieces too.
bool takes_part_in_merges(const Piece& piece) {
  return piece.kind == Piece::Kind::Normal ||
         (piece.kind == Piece::Kind::UserDefined && piece.text.contains(kSpaceMark));
}

struct Merge {
  double score;
  std::string_view left, right;
};

std::vector<Merge> find_merges(const std::vector<Piece>& pieces, const PieceIds& ids) {
  // Far more than real vocabularies need, so that a damaged one cannot take all memory.
  constexpr size_t kMaxWork = size_t{1} << 28U;
  constexpr size_t kMaxMerges = size_t{1} << 22U;
  const auto can_merge = [&](std::string_view text) {
    const auto found = ids.find(text);
    return found != ids.end() && takes_part_in_merges(pieces[found->second]);
  };
  std::vector<Merge> merges;
  size_t work = 0;
  for (const Piece& piece : pieces) {
    if (!takes_part_in_merges(piece)) continue;
    const std::string_view text = piece.text;
    work += text.size() * text.size();
    if (work > kMaxWork || merges.size() > kMaxMerges) {
      fail(ErrorKind::Invalid, "its tokens are too many or too long");
    }
    for (size_t cut = 1; cut < text.size(); ++cut) {
      const Merge merge{piece.score, text.substr(0, cut), text.substr(cut)};
      if (can_merge(merge.left) && can_merge(merge.right)) merges.push_back(merge);
    }
  }
  // Among equal scores SentencePiece merges from the left, so that a run of spaces keeps growing.
  std::ranges::stable_sort(merges, std::greater(), [](const Merge& merge) {
    return std::tuple(merge.score, merge.left.size(), merge.right.size());
  });
  return merges;
}

}  // namespace

void place_added_tokens(std::vector<Piece>& pieces, const TokenizerSettings& settings) {
  const auto unused = [](size_t id) {
    return Piece{fmt::format("<unused id {}>", id), 0, Piece::Kind::Unused};
  };
  std::unordered_set<std::string> moved;
  for (const auto& [id, token] : settings.added_tokens) {
    const std::string text = token["content"];
    if (id < 0 || std::cmp_greater_equal(id, kMaxPieces)) {
      fail(ErrorKind::Invalid, "the added token '{}' has the id {}", excerpt(text), id);
    }
    while (std::cmp_less_equal(pieces.size(), id)) pieces.push_back(unused(pieces.size()));
    if (pieces[id].text == text) continue;
    pieces[id] = {text, 0, token["special"] == true ? Piece::Kind::Control : Piece::Kind::Unused};
    moved.insert(text);
  }
  // Releases of Tekken differ in where <pad> is, and the settings have the last word.
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (pieces[id].kind != Piece::Kind::Control || !moved.contains(pieces[id].text)) continue;
    if (!settings.added_tokens.contains(static_cast<int64_t>(id))) pieces[id] = unused(id);
  }
  index_pieces(pieces);
}

Json added_tokens_json(const std::vector<Piece>& pieces) {
  Json tokens = Json::array();
  for (size_t id = 0; id < pieces.size(); ++id) {
    const auto& [text, score, kind] = pieces[id];
    const bool is_special = kind == Piece::Kind::Control || kind == Piece::Kind::Unknown;
    if (!is_special && kind != Piece::Kind::UserDefined) continue;
    Json& token = tokens.emplace_back(added_token(text, is_special));
    token["id"] = id;
    token["normalized"] = !is_special && text.contains(kSpaceMark);
  }
  return tokens;
}

Json bpe_json(const std::vector<Piece>& pieces) {
  const PieceIds ids = index_pieces(pieces);
  Json model = {{"type", "BPE"}, {"vocab", Json::object()}, {"merges", Json::array()}};
  for (const auto& [text, id] : ids) model["vocab"][text] = id;
  for (const Merge& merge : find_merges(pieces, ids)) {
    model["merges"].push_back(Json::array({merge.left, merge.right}));
  }
  return model;
}

Json frame_json(const std::vector<Piece>& pieces, const TokenizerSettings& settings) {
  const auto if_added = [&](std::string_view flag, bool usually, std::string_view role) {
    const auto found = std::ranges::find(pieces, settings.token(role), &Piece::text);
    const bool is_added = settings.flag(flag, usually) && found != pieces.end();
    return is_added ? Json::array({found->text, found - pieces.begin()}) : Json();
  };
  return template_frame(if_added("add_bos_token", true, "bos_token"),
                        if_added("add_eos_token", false, "eos_token"));
}

}  // namespace paddock::text
