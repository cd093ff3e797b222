#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::text {

// Keeps what a user typed from becoming a control token, whatever a template then does with it.
//
// Tokenizing the user's text apart would change the tokens at its edges. Instead a mark goes after
// each character that could open a control token. The tokenizer looks for control tokens, removes
// the marks, and only then splits the whole prompt into words.
class ControlGuard {
 public:
  // One of the code points that Unicode keeps for a program's internal use.
  static constexpr char32_t kMark = 0xFDD0;

  ControlGuard() = default;

  // `ordinary` are the added tokens that are not controls, such as "<think>". They stay whole.
  ControlGuard(std::vector<std::string> controls, std::vector<std::string> ordinary);

  // Adds a user's text to the end of `guarded`. Broken UTF-8 and the mark itself become U+FFFD.
  void append(std::string& guarded, std::string_view text) const;
  std::string guard(std::string_view text) const;

  static std::string without_marks(std::string_view guarded);

 private:
  bool ends_inside_a_control(std::string_view text) const;
  size_t harmless_tag_at(std::string_view text) const;

  std::vector<std::string> controls_;  // sorted
  std::vector<std::string> ordinary_;  // sorted
  std::bitset<256> first_bytes_;
  size_t longest_control_ = 0;
};

}  // namespace paddock::text
