#include "base/encoding/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/utf8.h>

#include <algorithm>

#include "base/error.h"

namespace paddock {
namespace {

using FindNormalizer = const icu::Normalizer2* (*)(UErrorCode&);

// ICU sorts a letter's accents in quadratic time, so it gets short pieces. Each ends before a
// character that joins nothing earlier, unless there is none in a stretch that no language has.
size_t first_piece(std::string_view text, const icu::Normalizer2& normalizer) {
  constexpr int32_t kMinLength = 256;
  constexpr int32_t kMaxLength = 512;
  if (text.size() <= kMaxLength + U8_MAX_LENGTH) return text.size();
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  int32_t end = kMinLength;
  U8_SET_CP_START(bytes, 0, end);
  for (int32_t next = end; end < kMaxLength; end = next) {
    UChar32 character = 0;
    // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): inside ICU's macro
    U8_NEXT_OR_FFFD(bytes, next, kMaxLength + U8_MAX_LENGTH, character);
    if (normalizer.hasBoundaryBefore(character)) break;
  }
  return end;
}

std::string normalized(std::string_view text, FindNormalizer find_normalizer) {
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = find_normalizer(status);
  while (U_SUCCESS(status) && !text.empty()) {
    const std::string_view piece = text.substr(0, first_piece(text, *normalizer));
    normalizer->normalizeUTF8(0, piece, sink, nullptr, status);
    text.remove_prefix(piece.size());
  }
  if (U_FAILURE(status)) fail(ErrorKind::Internal, "ICU failed: {}", u_errorName(status));
  return result;
}

}  // namespace

// Nothing below U+0300, whose first byte is 0xCC, composes or is replaced.
bool may_be_decomposed(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0xCC; });
}

std::string composed(std::string_view text) {
  return may_be_decomposed(text) ? normalized(text, icu::Normalizer2::getNFCInstance)
                                 : std::string(text);
}

std::string case_folded(std::string_view text) {
  return normalized(text, icu::Normalizer2::getNFKCCasefoldInstance);
}

}  // namespace paddock
