#include <gmock/gmock.h>

#include "model/scoring/ranking/faults.h"
#include "model/scoring/ranking/recent_part.h"
#include "model/scoring/ranking/signals.h"

namespace paddock::scoring {
namespace {

using chat::Role;

chat::Conversation at_the_lighthouse() {
  return {.user_name = "Nell",
          .messages = {{Role::User, "Is the lamp lit tonight?"},
                       {Role::Assistant, "The sea keeps its own counsel."},
                       {Role::User, "But what about the ship that I saw?"}}};
}

double penalty_of(const Sample& reply) {
  return fault_penalty(reply, SaidBefore(at_the_lighthouse()).compare(reply.text), "Nell");
}

TEST(Faults, AFreshReplyHasNone) {
  for (const char* reply : {"The ship that you saw sank forty years ago.", "No.",
                            "The ship that I saw? You mean the grey one, with no lights at all.",
                            "The sea is calm.", "灯台は今夜も点いています。"}) {
    EXPECT_EQ(penalty_of({reply}), 0) << reply;
  }
}

TEST(Faults, ACutReplyLosesToAFinishedOneButBeatsEveryOtherFault) {
  const double cut = penalty_of({.text = "It sank forty years ago, and", .is_cut = true});
  EXPECT_GT(cut, 2);
  for (const char* reply :
       {"The sea keeps its own counsel.", "the SEA keeps its own counsel!!",
        "Ah. The sea keeps its own counsel, my dear.", "But what about the ship that I saw?",
        "Go home, go home, go home, go home, go home.", "It sank.\nNell: Oh no!", " \n"}) {
    EXPECT_GT(penalty_of({reply}), cut) << reply;
  }
}

TEST(Faults, AShortTurnMayComeAgainButALongPhraseOrALoopMayNot) {
  const SaidBefore said(
      {.messages = {
           {Role::Assistant, "*smiles at you warmly*"},
           {Role::Assistant, "Yes."},
           {Role::Assistant, "No."},
           {Role::Assistant, "No."},
           {Role::Assistant,
            "It was a long and bitter winter up here. What else would you like to know?"}}});
  const auto penalty = [&](const char* reply) {
    return fault_penalty({reply}, said.compare(reply), "");
  };
  EXPECT_EQ(penalty("*smiles at you warmly* Where did he run? I will help to look."), 0);
  EXPECT_EQ(penalty("Yes."), 0);
  EXPECT_GT(penalty("No."), 3);
  EXPECT_GT(
      penalty(
          "She sank off the point with all hands in the spring. What else would you like to know?"),
      1);
}

TEST(WordingSignals, AReplyBreaksOffInAnyScript) {
  const auto signals = [](const char* reply) { return wording_signals({reply}, {.words = 10}); };
  for (const char* reply : {"and then", "и тогда", "然后，"})
    EXPECT_NE(signals(reply), signals("So.")) << reply;
  for (const char* reply : {"и всё.", "好。", "So 🙂", "In 1990"})
    EXPECT_EQ(signals(reply), signals("So.")) << reply;
}

TEST(Faults, SpeakingForTheUserIsToldFromSpeakingToThem) {
  for (const char* reply :
       {"It sank. User: Why?", "Hm.\n**Nell**: Why?", "[Human]: Why?", "“Fine,” you say.",
        "\"Why?\" Nell asks.", "*Nell nods*", "Hm. You say, “Why?”", "\"Why?\" said Nell."}) {
    EXPECT_TRUE(speaks_for_user(reply, "Nell")) << reply;
  }
  for (const char* reply : {"I will tell you: it sank.", "Listen, Nell: it sank.",
                            "*You see a door*", "*looks at Nell* Well?", "Nell, you said so.",
                            "\"Who?\" you ask? Tom.", "When you say, \"ship\", which?"}) {
    EXPECT_FALSE(speaks_for_user(reply, "Nell")) << reply;
  }
}

TEST(WordingSignals, OnlyAnUnlikelyReplyDiffersFromOneWithoutALogProbability) {
  const auto signals = [](std::optional<double> logprob) {
    return wording_signals({"Hi", logprob}, {});
  };
  EXPECT_EQ(signals(-0.1), signals({}));
  EXPECT_EQ(signals(NAN), signals({}));
  EXPECT_NE(signals(-4), signals({}));
  EXPECT_EQ(signals(-9999), signals(-50));
}

TEST(RecentPart, IsBoundedAndGathersThePersona) {
  chat::Conversation conversation{.memory = "Keeps a lighthouse.",
                                  .messages = {{Role::System, "Be terse."}}};
  for (int turn = 0; turn < 100; ++turn) {
    conversation.messages.push_back({Role::User, std::string(100'000, 'a') + std::to_string(turn)});
  }
  const chat::Conversation recent = recent_part(conversation);
  EXPECT_EQ(recent.memory, "Keeps a lighthouse.\n\nBe terse.");
  ASSERT_EQ(recent.messages.size(), 16);
  EXPECT_THAT(recent.messages.back().text, testing::EndsWith("a99"));
  EXPECT_LT(recent.messages.back().text.size(), 4100);
}

}  // namespace
}  // namespace paddock::scoring
