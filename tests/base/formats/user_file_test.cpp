#include "base/formats/user_file.h"

#include "base/encoding/text_file.h"
#include "base/encoding/unicode.h"
#include "support/errors.h"

namespace paddock {
namespace {

using namespace std::string_view_literals;

std::string text_of_bytes(std::string_view bytes) {
  std::string storage;
  return std::string(user_text(bytes, "f", storage));
}

TEST(UserText, IsTheSameInEveryEncoding) {
  for (const std::string_view bytes :
       {"é€"sv, "\uFEFFé€"sv, "\xE9\x80"sv, "\xFF\xFE\xE9\0\xAC\x20"sv, "\xFE\xFF\0\xE9\x20\xAC"sv,
        "\xFF\xFE\0\0\xE9\0\0\0\xAC\x20\0\0"sv}) {
    EXPECT_EQ(text_of_bytes(bytes), "é€");
  }
}

TEST(UserText, Utf8WithABadByteIsNotTakenForWindows1252) {
  for (const char* bytes : {"\uFEFFcafe\ncaf\xE9\n", "café\ncaf\xE9\n", "a\n猫 caf\xE9"}) {
    EXPECT_THAT([&] { text_of_bytes(bytes); },
                fails_with(ErrorKind::Invalid, "f, line 2: byte 0xE9 is not UTF-8, though"));
  }
}

TEST(UserText, AShortTextInWindows1252IsKnownAsThat) {
  for (const char* word : {"Zo\xE9",
                           "\xC4pfel",
                           "Gr\xFC\xDF\x65",
                           "ni\xF1o",
                           "\xBFQu\xE9?",
                           "a\xE7\xE3o",
                           "\xE0",
                           "S\xF8ren",
                           "\xC5sa",
                           "\xDE\xF3r\xF0ur",
                           "c\x9Cur",
                           "it\x92s",
                           "\x93so\x94",
                           "5 \x80",
                           "20\xB0\x43",
                           "a \x96 b",
                           "so\x85",
                           "cr\xE9\xE9\x65",
                           "p\xE4\xE4",
                           "\xB5s",
                           "m\xB2",
                           "a\xA0z",
                           "\xAB\xA0oui\xA0\xBB",
                           "\xA3\x35",
                           "\xA9 us",
                           "Oak\x99",
                           "n\xBA 1",
                           "\x8Akoda"}) {
    const std::string bytes = fmt::format("model_a,model_b,winner\n{},y,tie\n", word);
    EXPECT_EQ(text_of_bytes(bytes), decode_text(bytes));
  }
}

TEST(UserText, Windows1252ThatHappensToBeUtf8StaysWindows1252) {
  EXPECT_EQ(text_of_bytes("\xE4\n\xE4\n\xE4\n\xE4\n\xE4\nSpa\xDF\x85"), "ä\nä\nä\nä\nä\nSpaß…");
}

TEST(UserText, AnAccentBeforePunctuationIsNoSignOfUtf8) {
  EXPECT_EQ(text_of_bytes("\xAB\xA0un caf\xE9\xA0\xBB\n"), "«\u00A0un café\u00A0»\n");
  EXPECT_EQ(text_of_bytes("\x93Ol\xE9\x85\x94\n"), "“Olé…”\n");
  for (const char* bytes : {"voilà\ncaf\xE9\n", "it’s\ncaf\xE9\n"}) {
    EXPECT_THAT([&] { text_of_bytes(bytes); }, fails_with(ErrorKind::Invalid, "not UTF-8, though"));
  }
}

TEST(UserText, PunctuationAloneIsNotTakenForAnotherScript) {
  EXPECT_EQ(text_of_bytes("reply\n\x85\x85\n"), "reply\n……\n");
  EXPECT_EQ(text_of_bytes("\x95\x95\x95 Menu \x95\x95\x95\n"), "••• Menu •••\n");
  EXPECT_EQ(text_of_bytes("price\n\x80\x80\n"), "price\n€€\n");
}

TEST(UserText, NoEncodingIsGuessedForJson) {
  for (const std::string_view bytes :
       {"{\"a\": \"é\"}\n{\"a\": \"\xE9\"}"sv, "\uFEFF[ {\n\"a\": \"\xE9\"}]"sv}) {
    EXPECT_THAT([&] { text_of_bytes(bytes); },
                fails_with(ErrorKind::Invalid, "f, line 2: byte 0xE9"));
  }
  EXPECT_EQ(text_of_bytes("{name: caf\xE9}"), "{name: café}");
  EXPECT_EQ(text_of_bytes("[Draft] caf\xE9"), "[Draft] café");
  EXPECT_EQ(text_of_bytes("\xFF\xFE[\0\"\0\xE9\0"sv), "[\"é");
}

TEST(UserText, AStrayByteInAStoredFileChangesNothingAroundIt) {
  const TemporaryFolder folder;
  write_file(folder.path() / "f", "猫 caf\xE9 é \xE9");
  EXPECT_EQ(read_stored_text(folder.path() / "f"), "猫 café é é");
  write_file(folder.path() / "f", "\xFF\xFE\xE9\0"sv);
  EXPECT_EQ(read_stored_text(folder.path() / "f"), "é");
}

TEST(UserText, WhatIsNotTextIsNamed) {
  const std::vector<std::pair<std::string_view, std::string>> faults = {
      {"PK\x03\x04", "f is a workbook"},
      {"\x1F\x8B\x08", "gunzip"},
      {"{\\rtf1\\ansi", "rich text"},
      {"<!DOCTYPE html>", "a web page"},
      {"version https://git-lfs.github.com/spec/v1", "Git LFS"},
      {"a,b\nc\0,\0d\0"sv, "line 2: there is a NUL byte"},
      {"a\0,\0b\0"sv, "UTF-16 with no byte-order mark"},
      {"text\n\xCF\xF0\xE8\xE2\xE5\xF2", "line 2: the text is not UTF-8"},  // Windows-1251
      {"text\n\x82\xB1\x81\x42", "line 2: the text is not UTF-8"}};         // Shift JIS
  for (const auto& [bytes, words] : faults) {
    EXPECT_THAT([&] { text_of_bytes(bytes); }, fails_with(ErrorKind::Invalid, words));
  }
}

TEST(Unicode, ComposingJoinsAccentsAndChangesNothingElse) {
  EXPECT_EQ(composed("cafe\u0301 \u1112\u1161\u11AB"), "caf\u00E9 \uD55C");
  EXPECT_EQ(composed("Ａ ﬁ ² 👩‍💻"), "Ａ ﬁ ² 👩‍💻");
  EXPECT_EQ(case_folded("ＧＰＴ E\u0301 Ж"), "gpt é ж");
}

TEST(Unicode, ALongTextIsComposedWhereverItsAccentsFall) {
  std::string decomposed;
  std::string expected;
  for (int i = 0; i < 2000; ++i) {
    decomposed += std::string(i % 5, ' ') + "e\u0301\u1112\u1161\u11AB";
    expected += std::string(i % 5, ' ') + "\u00E9\uD55C";
  }
  EXPECT_EQ(composed(decomposed), expected);
}

TEST(Unicode, ManyAccentsOnOneLetterAreNotSortedAsAWhole) {
  std::string text = "1";
  for (int i = 0; i < 20'000; ++i) text += "\u0301\u0323";
  const std::string result = composed(text);
  EXPECT_EQ(result.size(), text.size());
  EXPECT_LT(result.find("\u0301"), 1000);  // sorted as a whole, all of the other kind come first
}

}  // namespace
}  // namespace paddock
