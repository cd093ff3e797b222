#include "domain/chat/sentences.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace paddock::chat {
namespace {

constexpr size_t kMaxWord = 16;
constexpr size_t kMaxAsterisks = 3;
constexpr char32_t kJoiner = 0x200D;

// Something always follows these.
constexpr auto kLeadingAbbreviations = std::to_array<std::u32string_view>(
    {U"Mr",  U"Mrs", U"Ms",  U"Mx",  U"Dr",  U"Prof", U"St",  U"Mt",    U"Capt", U"Lt",
     U"Sgt", U"Col", U"Gen", U"Rev", U"Mme", U"Mlle", U"Sra", U"mr",    U"mrs",  U"dr",
     U"vs",  U"cf",  U"e.g", U"i.e", U"E.g", U"I.e",  U"z.B", U"approx"});

// These may end a sentence too.
constexpr auto kTrailingAbbreviations = std::to_array<std::u32string_view>(
    {U"etc", U"Jr", U"Sr", U"Inc", U"Ltd", U"Co", U"oz", U"lb", U"lbs", U"ft", U"tsp", U"tbsp"});

bool has_property(char32_t character, UProperty property) {
  return u_hasBinaryProperty(static_cast<UChar32>(character), property) != 0;
}

int sentence_class(char32_t character) {
  return u_getIntPropertyValue(static_cast<UChar32>(character), UCHAR_SENTENCE_BREAK);
}

bool is_space(char32_t character) { return has_property(character, UCHAR_WHITE_SPACE); }
bool is_digit(char32_t character) { return sentence_class(character) == U_SB_NUMERIC; }
bool is_upper(char32_t character) { return sentence_class(character) == U_SB_UPPER; }
bool is_lower(char32_t character) { return sentence_class(character) == U_SB_LOWER; }
bool is_ellipsis(char32_t character) { return character == U'…'; }

bool is_line_break(char32_t character) {
  const int kind = sentence_class(character);
  return kind == U_SB_LF || kind == U_SB_CR || kind == U_SB_SEP;
}

bool is_letter_or_digit(char32_t character) {
  return u_isalnum(static_cast<UChar32>(character)) != 0 &&
         !has_property(character, UCHAR_DEFAULT_IGNORABLE_CODE_POINT);
}

bool is_mark(char32_t character) {
  const int kind = sentence_class(character);
  return kind == U_SB_ATERM || kind == U_SB_STERM || is_ellipsis(character);
}

// Unicode's class has the opening ones too. German closes with “ and «, which others open with.
bool is_closer(char32_t character, char32_t previous) {
  if (sentence_class(character) != U_SB_CLOSE) return false;
  const auto category = u_charType(static_cast<UChar32>(character));
  return category != U_START_PUNCTUATION && (category != U_INITIAL_PUNCTUATION || previous < 0x80);
}

// Those below the first, such as ™ and ↔, are used as text.
bool is_emoji(char32_t character) {
  return character >= U'⌚' && (has_property(character, UCHAR_EXTENDED_PICTOGRAPHIC) ||
                                has_property(character, UCHAR_REGIONAL_INDICATOR));
}

// An accent, a skin tone or the like.
bool is_modifier(char32_t character) {
  return sentence_class(character) == U_SB_EXTEND || has_property(character, UCHAR_EMOJI_MODIFIER);
}

// Moves `at` past it.
char32_t read_character(std::string_view text, size_t& at) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data() + at);
  const auto available = static_cast<int32_t>(std::min<size_t>(text.size() - at, U8_MAX_LENGTH));
  int32_t length = 0;
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): inside ICU's macro
  U8_NEXT_OR_FFFD(bytes, length, available, character);
  at += length;
  return static_cast<char32_t>(character);
}

}  // namespace

size_t SentenceScanner::scan(std::string_view text) {
  advance(text, false);
  if (sentence_end_ > 0) return sentence_end_;
  return ending_ ? ending_->end : visible_end_;
}

size_t SentenceScanner::finish(std::string_view text) {
  advance(text, true);
  if (ending_ && (!ending_->may_be_decimal_point || ending_->end != text.size())) {
    end_sentence(ending_->end);
  }
  return sentence_end_ > 0 ? sentence_end_ : text.size();
}

void SentenceScanner::advance(std::string_view text, bool is_complete) {
  while (scanned_ < text.size()) {
    size_t end = scanned_;
    const char32_t character = read_character(text, end);
    if (character == '*') {
      while (end < text.size() && text[end] == '*' && end - scanned_ < kMaxAsterisks) ++end;
      // What follows them tells whether they open or close.
      if (end == text.size() && !is_complete) return;
      size_t after = end;
      take_asterisks(end - scanned_, end < text.size() ? read_character(text, after) : U' ', end);
    } else {
      take(character, end);
    }
    if (!is_space(character)) visible_end_ = end;
    previous_ = character;
    scanned_ = end;
  }
}

void SentenceScanner::take(char32_t character, size_t end) {
  if (is_line_break(character)) return take_line_break();
  if (is_space(character)) return word_.clear();
  if (ending_ && extend_ending(character, end)) return;
  if (ending_) decide_ending(character);
  if (is_modifier(character)) return;

  if (is_letter_or_digit(character)) {
    take_letter(character);
  } else if (character == '.') {
    take_full_stop(end);
  } else {
    const bool is_apostrophe = !word_.empty() && (character == '\'' || character == U'’');
    if (!is_apostrophe) word_.clear();
    if (words_ > 0 && (is_mark(character) || is_emoji(character))) {
      ending_ = {.end = end,
                 .yields_to_lower_case = is_ellipsis(character) || is_emoji(character),
                 .needs_space = character < 0x80 || character == U'．'};
    }
  }
  last_visible_ = character;
}

void SentenceScanner::take_asterisks(size_t count, char32_t next, size_t end) {
  word_.clear();
  const bool is_attached = !is_space(previous_);
  if (!(span_ && is_attached) && !is_space(next) && !is_letter_or_digit(previous_)) {
    if (ending_) end_sentence(ending_->end);
    span_ = {.opens_sentence = words_ == 0, .is_bold = count > 1};
    return;
  }
  if (!is_attached) return;  // a bullet, or a product

  const std::optional<Span> span = std::exchange(span_, std::nullopt);
  if (ending_) {
    // Without a span they may as well be the first of one that was cut.
    if (span) ending_ = {.end = end};
  } else if (span && !span->is_bold && words_ > 0 && (span->opens_sentence || span->words > 1)) {
    const bool may_be_emphasis =
        !span->opens_sentence || (span->words == 1 && span->is_capitalized);
    ending_ = {.end = end, .yields_to_lower_case = may_be_emphasis};
  }
}

// False if the character is no part of the ending.
bool SentenceScanner::extend_ending(char32_t character, size_t end) {
  Ending& ending = *ending_;
  if (character == kJoiner) return true;  // it is kept with the emoji that it joins on
  if (is_emoji(character)) {
    ending = {.end = end, .yields_to_lower_case = ending.yields_to_lower_case};
    return true;
  }
  // French sets a space before these.
  const bool may_stand_apart = character == U'»' || character == '!' || character == '?';
  if (is_space(previous_) && !may_stand_apart) return false;

  if (is_closer(character, previous_)) {
    ending.yields_to_lower_case = true;
  } else if (is_mark(character)) {
    ending.yields_to_lower_case = is_ellipsis(character) || (character == '.' && previous_ == '.');
  } else if (!is_modifier(character) && character != '~' && character != '_') {
    return false;
  }
  word_.clear();
  ending.end = end;
  ending.may_be_decimal_point = false;
  return true;
}

void SentenceScanner::decide_ending(char32_t next) {
  const Ending ending = *std::exchange(ending_, std::nullopt);
  if (ending.yields_to_lower_case && is_lower(next)) return;
  if (!is_space(previous_)) {
    if (sentence_class(next) == U_SB_SCONTINUE) return;
    // Scripts without case, such as Chinese, may go on without a space.
    const bool is_in_word = is_lower(next) || is_upper(next) || is_digit(next) || next < 0x80;
    if (ending.needs_space && is_in_word) return;
  }
  end_sentence(ending.end);
}

void SentenceScanner::take_full_stop(size_t end) {
  const bool is_short_number =
      !word_.empty() && word_.size() <= 3 && std::ranges::all_of(word_, is_digit);
  const bool is_dotted = word_.size() > 2 && word_[word_.size() - 2] == '.';  // as "p.m" is
  const bool is_initial =
      (word_.size() == 1 || is_dotted) && is_upper(word_.back()) && word_ != U"I";
  if (is_short_number && word_opens_clause_) {
    words_ = 0;  // it numbers an item of a list
  } else if (words_ > 0 && !is_initial && !std::ranges::contains(kLeadingAbbreviations, word_)) {
    ending_ = {.end = end,
               .yields_to_lower_case = is_short_number || is_dotted || previous_ == '.' ||
                                       std::ranges::contains(kTrailingAbbreviations, word_),
               .needs_space = true,
               .may_be_decimal_point = is_short_number};
  }
  if (!word_.empty() && word_.size() < kMaxWord) word_ += '.';
}

void SentenceScanner::take_line_break() {
  if (ending_) {
    end_sentence(ending_->end);
  } else if (words_ > 0 && sentence_class(last_visible_) != U_SB_SCONTINUE) {
    end_sentence(visible_end_);
  }
  words_ = 0;
  word_.clear();
}

void SentenceScanner::take_letter(char32_t character) {
  if (word_.empty()) {
    word_opens_clause_ = words_ == 0 || (last_visible_ == ':' && is_space(previous_));
    if (span_ && span_->words++ == 0) span_->is_capitalized = is_upper(character);
    ++words_;
  }
  words_ = std::max(words_, 1);  // "3.14" is no item of a list after all
  if (word_.size() < kMaxWord) word_ += character;
}

void SentenceScanner::end_sentence(size_t end) {
  sentence_end_ = end;
  ending_.reset();
  words_ = 0;
  word_.clear();
}

std::string_view trim_to_sentence(std::string_view text) {
  return text.substr(0, SentenceScanner().finish(text));
}

bool has_whole_sentence(std::string_view text) {
  SentenceScanner scanner;
  scanner.finish(text);
  return scanner.has_sentence();
}

}  // namespace paddock::chat
