#include "model/scoring/lexical_features.h"

#include <algorithm>
#include <string>

#include "base/strings.h"

namespace paddock::scoring {
namespace {

constexpr size_t kMinRun = 3;
constexpr size_t kMaxRun = 5;

// FNV-1a. `sort` keeps a word apart from a run of the same letters.
Term bucket_of(char sort, std::string_view bytes) {
  constexpr uint32_t kPrime = 16777619;
  uint32_t hash = (2166136261U ^ static_cast<unsigned char>(sort)) * kPrime;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
  return static_cast<Term>(hash ^ (hash >> 16U));
}

bool is_of_word(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ||
         static_cast<unsigned char>(byte) >= 0x80;
}

// Any other visible character is a piece by itself.
std::vector<std::string_view> words_and_marks(std::string_view text) {
  std::vector<std::string_view> pieces;
  for (text = trim(text); !text.empty();) {
    const size_t letters = std::ranges::find_if_not(text, is_of_word) - text.begin();
    pieces.push_back(text.substr(0, std::max<size_t>(letters, 1)));
    text = trim(text.substr(pieces.back().size()));
  }
  return pieces;
}

// Phones and editors type apostrophes, quotation marks and spaces that are not ASCII's.
std::string plain_form(std::string_view text) {
  std::string plain = to_lower(text);
  for (const std::string_view mark : {"‘", "’"}) plain = replace_all(plain, mark, "'");
  for (const std::string_view mark : {"“", "”"}) plain = replace_all(plain, mark, "\"");
  for (const std::string_view space : {"\u00A0", "\u202F"}) plain = replace_all(plain, space, " ");
  return plain;
}

}  // namespace

std::vector<Term> hashed_terms(std::string_view text) {
  const std::string plain = plain_form(text);
  std::vector<Term> terms;
  std::string previous;
  for (const std::string_view piece : words_and_marks(plain)) {
    const std::string padded = ' ' + std::string(piece) + ' ';
    terms.push_back(bucket_of('w', piece));
    if (!previous.empty()) terms.push_back(bucket_of('p', previous + padded));
    previous = piece;
    for (size_t length = kMinRun; length <= kMaxRun; ++length) {
      for (size_t start = 0; start + length <= padded.size(); ++start) {
        terms.push_back(bucket_of('r', std::string_view(padded).substr(start, length)));
      }
    }
  }
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  return terms;
}

}  // namespace paddock::scoring
