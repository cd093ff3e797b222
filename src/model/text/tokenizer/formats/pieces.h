#pragma once

#include <string>
#include <vector>

#include "model/text/tokenizer/tokenizer_settings.h"

// A vocabulary that is a list of scored pieces, as SentencePiece's and Tekken's are, and its parts
// of a tokenizer.json. All of these throw Invalid for one that is broken.
namespace paddock::text {

inline constexpr size_t kMaxPieces = size_t{1} << 20U;
inline constexpr std::string_view kSpaceMark = "\u2581";

struct Piece {
  // The numbers are SentencePiece's.
  enum class Kind { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };

  std::string text;
  double score = 0;  // of two merges, the one that makes the higher score comes first
  Kind kind = Kind::Normal;
};

// Gives each of the settings' added tokens its own id, in place of a reserved piece or past the
// end.
void place_added_tokens(std::vector<Piece>& pieces, const TokenizerSettings& settings);

Json added_tokens_json(const std::vector<Piece>& pieces);

// Any two pieces may merge that make up a third.
Json bpe_json(const std::vector<Piece>& pieces);

// A post-processor that puts BOS and EOS around a text, where the settings ask for them.
Json frame_json(const std::vector<Piece>& pieces, const TokenizerSettings& settings);

}  // namespace paddock::text
