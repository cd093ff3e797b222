#include "base/encoding/utf8.h"

#include <unicode/utf8.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace paddock {

Utf8Start scan_utf8(std::string_view bytes) {
  using enum Utf8Start::State;
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  size_t length = 0;
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): inside ICU's macro
  U8_NEXT(data, length, bytes.size(), character);
  if (character >= 0) return {Whole, length};
  return {length == bytes.size() && U8_IS_LEAD(data[0]) ? Unfinished : Invalid, length};
}

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    if (uint64_t word = 0; bytes.size() >= sizeof word) {
      std::memcpy(&word, bytes.data(), sizeof word);
      if ((word & 0x8080808080808080) == 0) {  // all ASCII
        bytes.remove_prefix(sizeof word);
        continue;
      }
    }
    const Utf8Start start = scan_utf8(bytes);
    if (start.state != Utf8Start::State::Whole) return false;
    bytes.remove_prefix(start.length);
  }
  return true;
}

std::string to_valid_utf8(std::string_view bytes) {
  if (is_utf8(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const auto [state, length] = scan_utf8(bytes);
    text += state == Utf8Start::State::Whole ? bytes.substr(0, length) : "\uFFFD";
    bytes.remove_prefix(length);
  }
  return text;
}

void append_utf8(std::string& text, char32_t character) {
  if (character > 0x10FFFF || U_IS_SURROGATE(character)) character = kReplacementCharacter;
  std::array<char, U8_MAX_LENGTH> bytes{};
  size_t length = 0;
  U8_APPEND_UNSAFE(bytes, length, character);
  text.append(bytes.data(), length);
}

}  // namespace paddock
