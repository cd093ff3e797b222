#pragma once

#include <string>
#include <string_view>

namespace paddock {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

// How some bytes begin.
struct Utf8Start {
  enum class State {
    Whole,       // with a character of `length` bytes
    Unfinished,  // all of them are the start of a character
    Invalid,     // with `length` bytes that stand for one U+FFFD
  };
  State state;
  size_t length;
};

// `bytes` must not be empty.
Utf8Start scan_utf8(std::string_view bytes);

bool is_utf8(std::string_view bytes);
std::string to_valid_utf8(std::string_view bytes);  // with U+FFFD for what is not
void append_utf8(std::string& text, char32_t character);

}  // namespace paddock
