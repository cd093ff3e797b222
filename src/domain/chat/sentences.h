#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Where a chat reply's sentences end. docs/prompts.md gives the rules with examples.
//
// ICU classifies the characters, but its sentence iterator does not fit: it joins sentences that
// begin in lower case, parts "*smiles.*" from its asterisk and "Hi! 🙂" from its emoji, and cannot
// say whether a text's last words are a whole sentence.
namespace paddock::chat {

// Follows a text as it grows, in linear time. How it was cut into pieces changes no result.
class SentenceScanner {
 public:
  // `text` is all of it so far, in whole UTF-8 characters. Returns how many of its bytes trimming
  // will keep whatever follows: the sentences that have ended, or all there is of the first.
  size_t scan(std::string_view text);

  // Call once, when the text was cut here. Returns how many bytes to keep: up to the end of the
  // last whole sentence, or all if there is none.
  size_t finish(std::string_view text);

  bool has_sentence() const { return sentence_end_ > 0; }

 private:
  // What may end a sentence, until the text after it decides.
  struct Ending {
    size_t end = 0;
    bool yields_to_lower_case = false;  // as in `"Stop!" he said` and "well... maybe"
    bool needs_space = false;           // unlike in "3.14" and "example.com"
    bool may_be_decimal_point = false;
  };

  // Text between asterisks: an action, or emphasis.
  struct Span {
    bool opens_sentence = false;
    bool is_bold = false;
    bool is_capitalized = false;
    int words = 0;
  };

  void advance(std::string_view text, bool is_complete);
  void take(char32_t character, size_t end);
  void take_asterisks(size_t count, char32_t next, size_t end);
  bool extend_ending(char32_t character, size_t end);
  void decide_ending(char32_t next);
  void take_full_stop(size_t end);
  void take_line_break();
  void take_letter(char32_t character);
  void end_sentence(size_t end);

  size_t scanned_ = 0;
  size_t visible_end_ = 0;   // after the last character that is not a space
  size_t sentence_end_ = 0;  // of the last one that is certain; 0 if none is
  std::optional<Ending> ending_;
  std::optional<Span> span_;

  char32_t previous_ = ' ';
  char32_t last_visible_ = ' ';  // but for asterisks
  int words_ = 0;                // in the sentence so far
  std::u32string word_;          // the start of the one under way, with any dots inside it
  bool word_opens_clause_ = false;
};

// The text up to the end of its last whole sentence, or all of it if it has none.
std::string_view trim_to_sentence(std::string_view text);

bool has_whole_sentence(std::string_view text);

}  // namespace paddock::chat
