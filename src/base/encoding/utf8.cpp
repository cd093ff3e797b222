#include "base/encoding/utf8.h"

#include <cstdint>
#include <cstring>

namespace paddock {

Utf8Start scan_utf8(std::string_view bytes) {
  using enum Utf8Start::State;
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return {Whole, 1};
  if (lead < 0xC2 || lead > 0xF4) return {Invalid, 1};

  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t i = 1; i < length; ++i) {
    if (i == bytes.size()) return {Unfinished, i};
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (byte < lowest || byte > highest) return {Invalid, i};
    lowest = 0x80;
    highest = 0xBF;
  }
  return {Whole, length};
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
  if (character > 0x10FFFF || (character >= 0xD800 && character < 0xE000)) {
    character = kReplacementCharacter;
  }
  const unsigned following = character < 0x80      ? 0
                             : character < 0x800   ? 1
                             : character < 0x10000 ? 2
                                                   : 3;
  const unsigned lead_bits = following == 0 ? 0 : 0xFF80U >> following;
  text += static_cast<char>(lead_bits | (character >> (6 * following)));
  for (unsigned i = following; i > 0; --i) {
    text += static_cast<char>(0x80U | ((character >> (6 * (i - 1))) & 0x3FU));
  }
}

}  // namespace paddock
