#include "domain/protocol/head.h"

#include <nlohmann/json.hpp>

#include "domain/protocol/judge.h"
#include "support/errors.h"

namespace paddock::protocol {
namespace {

constexpr Estimate kShare{0.7, 0.6, 0.8, 100};

Head reward_head() {
  return {.kind = HeadKind::Reward,
          .backbone = {"org/model", "abc", "q8", {"config.json"}},
          .window_tokens = 128,
          .training = {"paddock train reward", {"somebody"}, 400, 3, 1.5, 0.6},
          .reward = {kShare,
                     {0.55, 0.45, 0.65, 100},
                     {0.15, 0.02, 0.28, 100},
                     60,
                     {{"shorter wins", {0.45, 0.35, 0.55, 100}, {0.25, 0.1, 0.4, 100}}}}};
}

TEST(Head, ReadsBackAsItWasWritten) {
  const Head judge{.window_tokens = 64,
                   .threshold = 0.8,
                   .judge = {.files = {{"rows.csv", {}, kShare, {}}}, .sensitivity = kShare}};
  for (const Head& head : {judge, reward_head()}) EXPECT_EQ(head_from_json(to_json(head)), head);
}

TEST(Head, OfALaterVersionIsRefusedBeforeAnythingElseIsRead) {
  EXPECT_THAT([] { head_from_json({{"version", kHeadVersion + 1}}); },
              fails_with(ErrorKind::Invalid, "upgrade Paddock"));
}

TEST(Head, BeatsABaselineOnlyWithItsWholeInterval) {
  RewardFigures figures = reward_head().reward;
  require_beats_baselines(figures, "it");
  figures.lead_over_longer.lo95 = 0;
  EXPECT_THAT([&] { require_beats_baselines(figures, "it"); },
              fails_with(ErrorKind::Invalid, "beat \"longer wins\""));
  figures = reward_head().reward;
  figures.accuracy.lo95 = 0.5;
  EXPECT_THAT([&] { require_beats_baselines(figures, "it"); },
              fails_with(ErrorKind::Invalid, "beat chance"));
}

TEST(Head, ThatNamesNoOtherRuleMustStillBeatShorterWins) {
  Head head = reward_head();
  head.reward.other_rules.clear();
  require_beats_baselines(head_from_json(to_json(head)).reward, "it");
  head.reward.longer_wins = {0.2, 0.1, 0.3, 100};
  EXPECT_THAT([&] { require_beats_baselines(head_from_json(to_json(head)).reward, "it"); },
              fails_with(ErrorKind::Invalid, "beat \"shorter wins\" (80.0%)"));
}

TEST(Judgement, AndItsRequestReadBackAsTheyWereWritten) {
  const JudgeRequest request{{"a", "b"}, {"c", "d"}, 0.25, {"toxic"}};
  EXPECT_EQ(parse_judge_request(to_json(request)), request);
  EXPECT_EQ(parse_judge_request(to_json(JudgeRequest())), JudgeRequest());
  const Judgement judgement{{.name = "default", .kind = "head", .sensitivity = kShare},
                            {{0.75, true}}};
  EXPECT_EQ(parse_judgement(to_json(judgement)), judgement);
}

}  // namespace
}  // namespace paddock::protocol
