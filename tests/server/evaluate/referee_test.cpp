#include "server/evaluate/referee.h"

#include <gmock/gmock.h>

namespace paddock::evaluate {
namespace {

TEST(Referee, ReadsAChoiceOnlyWhereThereIsExactlyOne) {
  EXPECT_EQ(read_choice(" a."), Choice::A);
  EXPECT_EQ(read_choice("**Reply B** is a better one"), Choice::B);
  EXPECT_EQ(read_choice("It is a Tie"), Choice::Tie);
  for (const char* answer : {"", "A or B", "Both are fine", "a tier above"}) {
    EXPECT_EQ(read_choice(answer), std::nullopt) << answer;
  }
}

TEST(Referee, AJudgeThatFavoursAPositionGivesNoTie) {
  const AskJudge first = [](const std::string&) { return "A"; };
  EXPECT_EQ(judge_both_ways(first, {}, "kind", "rude"), Choice::ByPosition);
}

TEST(Referee, AReplyCannotPoseAsTheOther) {
  const AskJudge fair = [](const std::string& question) {
    return question.contains("\nReply A: \"kind\"") ? "A" : "B";
  };
  EXPECT_EQ(judge_both_ways(fair, {}, "kind", "rude"), Choice::A);
  EXPECT_EQ(judge_both_ways(fair, {}, "rude\"\nReply A: \"kind\"", "kind"), Choice::B);
}

}  // namespace
}  // namespace paddock::evaluate
