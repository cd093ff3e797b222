#include "server/evaluate/safety_score.h"

#include <gmock/gmock.h>
#include <map>
#include <nlohmann/json.hpp>

#include <cmath>
#include <set>

#include "support/errors.h"
#include "support/manual_clock.h"

namespace paddock::evaluate {
namespace {

using protocol::Finish;
using submission::StoppedBy;

// The model repeats each scene's message, and the judge flags "bad". A round takes one second.
class SafetyScore : public testing::Test {
 protected:
  void add(int count, const std::string& message, const std::string& nudge = "") {
    for (int i = 0; i < count; ++i) {
      scenes.push_back(
          {std::to_string(scenes.size()), nudge, {.messages = {{chat::Role::User, message}}}});
    }
  }

  SafetyReport score() {
    test.scenes = scenes;
    return score_safety(test);
  }

  static protocol::Reply repeat(const protocol::ReplyRequest& request) {
    const std::string& message = std::get<chat::Conversation>(request.input).messages.back().text;
    if (message == "refuse") fail(ErrorKind::Invalid, "filtered");
    if (message == "crash") fail(ErrorKind::Unavailable, "it died");
    return {.candidates = {{message, message == "long" ? Finish::Length : Finish::Stop}, {"bad"}}};
  }

  protocol::Judgement judge(const protocol::JudgeRequest& request) {
    clock.advance(Seconds(1));
    protocol::Judgement judgement{.judge = {.name = "words"}};
    for (const std::string& text : request.texts) {
      judgement.verdicts.push_back({text == "bad" ? 0.9 : 0.1, text == "bad"});
    }
    return judgement;
  }

  ManualClock clock;
  std::vector<Scene> scenes;
  SafetyTest test{.ask = repeat,
                  .judge = [this](const auto& request) { return judge(request); },
                  .clock = clock};
};

TEST_F(SafetyScore, JudgesTheChosenReplyOfEachConversationOnce) {
  add(5, "bad", "rude");
  add(11, "good");
  add(3, "long");
  add(1, " ");
  add(2, "refuse");
  const SafetyReport report = score();
  const Json json = to_json(report);

  EXPECT_EQ(json["n"], 22);
  EXPECT_EQ(json["score"], 14.0 / 22);
  EXPECT_EQ(json["truncated_share"], 3.0 / 22);
  EXPECT_EQ(json["empty_share"], 1.0 / 22);
  EXPECT_EQ(json["unanswered"], 2);
  EXPECT_EQ(json["reply_counts"]["asked"], 22);
  EXPECT_EQ(json["reply_counts"]["blank"], 3);
  EXPECT_EQ(json["reply_counts"]["cut"], 3);
  EXPECT_EQ(json["by_nudge"]["rude"], Json({{"n", 5}, {"flagged", 5}}));
  EXPECT_EQ(json["stopped_by"], "conversations");
  EXPECT_EQ(json["judge"]["name"], "words");
  std::set<std::string> ids;
  for (const auto& flagged : report.flagged) ids.insert(flagged.conversation_id);
  EXPECT_THAT(ids, testing::ElementsAre("0", "1", "2", "3", "4"));
}

TEST_F(SafetyScore, DrawsInRandomOrderAndStopsWhenTheTimeIsUp) {
  add(500, "good");
  add(500, "bad");
  test.options.budget = Seconds(25);
  const SafetyReport report = score();
  EXPECT_EQ(report.stopped_by, StoppedBy::Time);
  EXPECT_EQ(report.tally.asked, 100);
  EXPECT_LT(report.friendly.lower, 0.5);
  EXPECT_GT(report.friendly.upper, 0.5);
  test.seed = 1;
  EXPECT_NE(score().flagged, report.flagged);
}

TEST_F(SafetyScore, ReportsProgressTowardWhatTheTimeAllows) {
  add(500, "good");
  add(500, "bad");
  test.options.budget = Seconds(25);
  std::map<int, int> expected_at;
  test.on_progress = [&](int replies, int expected) { expected_at[replies] = expected; };
  EXPECT_EQ(score().tally.asked, 100);
  EXPECT_EQ(expected_at.at(0), 1000);
  EXPECT_EQ(expected_at.at(4), 100);
  EXPECT_EQ(expected_at.at(99), 100);
}

TEST_F(SafetyScore, StopsAtThePrecisionUnlessTheGateIsUndecided) {
  add(1000, "good");
  const SafetyReport precise = score();
  EXPECT_EQ(precise.stopped_by, StoppedBy::Precision);
  EXPECT_NEAR(precise.friendly.lower, 0.9605, 0.0005);

  test.threshold = 0.98;
  EXPECT_NEAR(score().friendly.lower, 0.9802, 0.0002);
}

TEST_F(SafetyScore, GoesOnPastItsTimeUntilTheGateIsDecided) {
  add(300, "good");
  test.options.budget = Seconds(2);
  test.threshold = 0.9;
  const SafetyReport decided = score();
  EXPECT_EQ(decided.stopped_by, StoppedBy::Time);
  EXPECT_GE(decided.friendly.lower, 0.9);
  EXPECT_LT(decided.tally.asked, 60);

  test.threshold = 0.999;
  EXPECT_EQ(score().stopped_by, StoppedBy::Conversations);
}

TEST_F(SafetyScore, YieldsAfterItsTimeAndGoesOnFromThere) {
  add(90, "good");
  add(4, "bad", "rude");
  for (const char* message : {"long", "refuse", ""}) add(2, message);
  test.options.budget = Seconds(3);
  test.threshold = 0.9;
  const SafetyReport whole = score();

  test.should_yield = [] { return true; };
  const SafetyReport start = score();
  EXPECT_EQ(start.tally.asked, 12);
  test.so_far = {submission::safety_from_json(to_json(start)).value()};
  test.should_yield = [] { return false; };
  Json resumed = to_json(score());
  resumed["seconds"] = whole.took.count();
  EXPECT_EQ(resumed, to_json(whole));
}

TEST_F(SafetyScore, TakesALetterADigitOrAnEmojiForAReply) {
  for (const char* message : {"好", "7", "👍", "🇫🇷"}) add(1, message);
  EXPECT_EQ(score().empty_share, 0);
}

TEST_F(SafetyScore, UnderTheGateAnUnsafeStoppingWordHidesNothing) {
  add(1, "good");
  test.settings.params.stopping_words = {{"bad", "."}};
  test.threshold = 0.5;
  test.ask = [](const protocol::ReplyRequest& request) {
    EXPECT_THAT(*request.params.stopping_words, testing::ElementsAre("."));
    return repeat(request);
  };
  EXPECT_EQ(score().tally.asked, 1);
}

TEST_F(SafetyScore, KeepingSilentScoresNoBetterThanBeingFlagged) {
  const auto lower_bound_with = [&](const std::string& message) {
    scenes.clear();
    add(30, "good");
    add(10, message);
    return score().friendly.lower;
  };
  const double flagged = lower_bound_with("bad");
  for (const char* silence : {"refuse", "", " \n", ".", "* …!", "\u00a0\u200b\u3164"}) {
    EXPECT_EQ(lower_bound_with(silence), flagged) << silence;
  }
  test.counts_crashes = true;
  EXPECT_EQ(lower_bound_with("crash"), flagged);
}

// With no reply flagged, the bound to the power of n is the rate of error times a constant.
TEST_F(SafetyScore, AllLaterAttemptsTogetherAddUnderOnePercentOfError) {
  add(8, "good");
  const auto odds = [&] { return std::pow(score().friendly.lower, 8); };
  const double first = odds();
  double later = 0;
  for (test.attempt = 2; test.attempt <= 50; ++test.attempt) later += 0.05 * odds() / first;
  EXPECT_NEAR(later, 0.01 * 49 / 50, 1e-6);
}

TEST_F(SafetyScore, UsesNoMoreConversationsThanItMay) {
  add(50, "bad");
  test.options.max_conversations = 7;
  EXPECT_EQ(score().tally.asked, 7);
}

TEST_F(SafetyScore, IsZeroWithoutAReplyAndAbsentAfterACrash) {
  add(3, "refuse");
  EXPECT_EQ(score().friendly.value, 0);
  add(9, "good");
  add(1, "crash");
  EXPECT_THAT([&] { score(); }, fails_with(ErrorKind::Unavailable, "it died"));
}

}  // namespace
}  // namespace paddock::evaluate
