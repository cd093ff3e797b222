#include "domain/chat/repetition.h"

#include <gtest/gtest.h>

#include "domain/chat/reply_counts.h"

namespace paddock::chat {
namespace {

constexpr std::string_view kTurn = "The sea is calm tonight, and the lamp is burning well.";

TEST(Repetition, ATurnIsSaidAgainWhollyOrNearly) {
  EXPECT_TRUE(says_again("*the sea is CALM tonight and the lamp is burning well*", kTurn));
  EXPECT_TRUE(says_again("The sea is rough tonight, and the lamp is burning well.", kTurn));
  EXPECT_TRUE(says_again("The sea is calm tonight, and the", kTurn));
  EXPECT_TRUE(says_again("I don’t know!", "i don't know"));
  EXPECT_TRUE(says_again("🙂", " 🙂"));
  EXPECT_TRUE(
      says_again("今天的天气很好，我们一起去公园散步吧", "今天的天气很好，我们一起去公园散步。"));
}

TEST(Repetition, SharingATopicOrAPhraseIsNone) {
  EXPECT_FALSE(says_again("The sea is why I came, and the lamp keeps me here.", kTurn));
  EXPECT_FALSE(says_again("The sea.", kTurn));
  EXPECT_FALSE(says_again("🙂", "🎉"));
  EXPECT_FALSE(says_again("", ""));
}

TEST(Repetition, ALoopRepeatsItselfAndARefrainDoesNot) {
  EXPECT_TRUE(repeats_itself("I love you. I love you. I love you."));
  EXPECT_TRUE(repeats_itself("We can go there now. We can go there now."));
  EXPECT_FALSE(repeats_itself("No, no, no! I want to go home, and I want to go by the river."));
  EXPECT_FALSE(repeats_itself(""));
}

TEST(ReplyCounts, OnlyTheCharactersTurnsCountAndABlankReplyIsNothingElse) {
  const Conversation opening{.messages = {{Role::User, std::string(kTurn)}}};
  const Conversation ongoing{
      .messages = {{Role::Assistant, std::string(kTurn)}, {Role::User, "Oh"}}};
  ReplyCounts counts;
  counts.add(opening, kTurn, false);
  counts.add(ongoing, kTurn, true);
  counts.add(ongoing, " Café ", false);
  counts.add(ongoing, "...", true);
  EXPECT_EQ(counts, (ReplyCounts{.asked = 4,
                                 .blank = 1,
                                 .cut = 1,
                                 .repeated = 1,
                                 .with_history = 2,
                                 .repeated_with_history = 1,
                                 .characters = 54 + 54 + 4,
                                 .squared_characters = 2 * 54 * 54 + 16}));
}

}  // namespace
}  // namespace paddock::chat
