#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::text {

// Turns a reply's bytes, as tokens bring them, into text that is safe to send: valid UTF-8 that
// ends before the first stopping word to be completed. However the bytes are cut into pieces, the
// results add up to the same text.
class StopMatcher {
 public:
  explicit StopMatcher(std::span<const std::string> stopping_words = {});

  // Returns the text that has become certain. Half a character, or what may be the start of a
  // stopping word, is held back. Once stopped, it returns nothing.
  std::string push(std::string_view bytes);

  // The reply is over: returns what was held back, with U+FFFD for an unfinished character.
  std::string finish();

  bool stopped() const { return stopped_; }

  // All that `push` and `finish` have returned.
  std::string_view text() const { return std::string_view(text_).substr(0, released_); }

 private:
  void append(std::string_view character);
  std::string release(size_t end);

  std::vector<std::string> words_;
  std::string unfinished_;  // the first bytes of a character
  std::string text_;
  size_t released_ = 0;
  bool stopped_ = false;
};

}  // namespace paddock::text
