#include "domain/chat/sentences.h"

#include <gtest/gtest.h>

#include "base/strings.h"
#include "domain/chat/blank.h"
#include "support/property.h"

namespace paddock::chat {
namespace {

// Each text has a "|" where it is to be trimmed.
void expect_trimmed(std::initializer_list<std::string_view> texts) {
  for (const std::string_view marked : texts) {
    const std::string text = replace_all(marked, "|", "");
    EXPECT_EQ(trim_to_sentence(text), marked.substr(0, marked.find('|'))) << marked;
  }
}

TEST(Sentences, ACutReplyEndsAtItsLastWholeSentence) {
  expect_trimmed({"Hello. How are you?| I was just", "ok. so i went home.| then i", "What?!| No wa",
                  "It ends here.|", "It ends here.| ", "So do I.| And", "Ça va ?| Oui je"});
}

TEST(Sentences, AReplyWithoutOneStaysAsItIs) {
  expect_trimmed({"|", "and so we went on |", "... well I|", "!!! 🙂 so|", "1. First of|"});
}

TEST(Sentences, ClosingQuotesAndBracketsStayWithTheirSentence) {
  expect_trimmed({R"(She said "go."| Then he)", "(It was late.)| We", "“Run!”| “Wh", R"(Go.| "Wh)",
                  R"(Hi.| "Stop!" he sa)", R"(Hi.| "Stop!", Tom sa)", "„Geh.“| Er", "« Va. »| Il",
                  R"("Come in.| Sit do)", "Hi.| It (really!) was"});
}

TEST(Sentences, AnActionIsASentenceAndEmphasisIsNot) {
  expect_trimmed({"*She nods.*| Then", "*smiles*| hello th", "Hi! *smiles*|", "Hi!| *smiles and",
                  "Hi!| *", "Hi.|*wav", "*nods* *waves*| *si", "Hi.| I *really* want",
                  "Hi.| *That* is wh", "Hi.| I *really*", "Hello *waves at you*| How a",
                  "Hi.| **Step one** Take", "**Done.**| Now", "Hi.| It is 2 * 3 * 4 or",
                  "_She nods._| Then", "*nods.*| and so"});
}

TEST(Sentences, AnEllipsisEndsOneUnlessItGoesOn) {
  expect_trimmed({"I wonder...| Maybe we", "Hi.| I was... thinking of", "Hi.| I was… thinking",
                  "Hi. I wonder…|", "Hi.| Well...maybe"});
}

TEST(Sentences, AbbreviationsAndNumbersEndNone) {
  expect_trimmed({"Hi.| I met Mr. Smith and", "Hi.| I met Dr.", "Hi.| Pi is 3.14 or",
                  "Hi.| Pi is 3.", "Pi is 3.14.| And", "I am 25.| You", "Hi. It was 1990.|",
                  "Hi.| By J. K. Rowl", "Hi.| See example.com for", "Hi.| Fruit, e.g. Apples",
                  "Hi.| At 5 p.m. we", "Come at 5 p.m.| We", "No, I don't.| you",
                  "Hi.| I joined the U.S. Army in", "It is Sam's.| we", "At 10:30.| We"});
}

TEST(Sentences, ALineIsOneUnlessItLeadsOnOrOnlyNumbersAnItem) {
  expect_trimmed({"1. Eat.|\n2.", "1. Eat. 2. Sleep.| 3. ", "Buy:\n1. eggs|\n2. mi",
                  "Hi.| Steps: 1. Ta", "Sure.| Try these:\n\n1.", "Sure.|\n**Tips:**\n- Sle",
                  "hey you|\r\nwhat is", "* one\n* two|\n* thr", "Hi.|\nDear Sam,\nI wr",
                  "One.|\n2.\n"});
}

TEST(Sentences, EmojiStayWithTheSentenceBefore) {
  expect_trimmed({"Great! 🎉🎉| And", "Great!👍🏽| and", "So fun 😊| What", "Hi.| I ❤️ your",
                  "Hi! 👩‍🚀| We", "Hi!| \uFFFD", "Hi!|\n🎉 We", "Hello!~| We",
                  "Hi.| Acme™ Corp"});
}

TEST(Sentences, OtherScriptsHaveTheirOwnMarks) {
  expect_trimmed(
      {"你好。|我是", "「行こう！」|彼は", "好。|“我", "好!|我们", "नमस्ते।| मैं", "كيف حالك؟| أنا"});
}

RC_GTEST_PROP(Sentences, WhatAStreamLetsOutIsNeverTakenBack, ()) {
  const auto pieces = *list_of(rc::gen::elementOf(std::vector<std::string>{
                                   "a", "The", "Mr", "2", ".", ".", "!", "…", "。", " ", " ", "\n",
                                   "*", "*", "\"", ",", "🙂", "\u200D"}),
                               24);
  SentenceScanner scanner;
  std::string text;
  size_t certain = 0;
  for (const std::string& piece : pieces) {
    text += piece;
    const size_t now = scanner.scan(text);
    RC_ASSERT(now >= certain);
    certain = now;
  }
  const size_t kept = scanner.finish(text);
  RC_ASSERT(kept >= certain);
  RC_ASSERT(kept == trim_to_sentence(text).size());
  RC_ASSERT(is_blank(text.substr(0, kept)) == is_blank(text));
}

TEST(Sentences, TheFirstStreamsAsItComesAndLaterOnesWhole) {
  SentenceScanner scanner;
  EXPECT_EQ(scanner.scan("Hello th"), 8U);
  EXPECT_EQ(scanner.scan("Hello there. How are"), 12U);
  EXPECT_EQ(scanner.scan("Hello there. How are you? I"), 25U);
}

}  // namespace
}  // namespace paddock::chat
