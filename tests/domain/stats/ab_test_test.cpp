#include "domain/stats/ab_test.h"

#include <gmock/gmock.h>

#include "support/simulated_experiment.h"

namespace paddock::stats {
namespace {

Sample thumbs(int up, int users) {
  return {users, static_cast<double>(up), static_cast<double>(up)};
}

// The radius is sqrt((1 + 1 / r) (log(1 + r) + 2 log 20)) errors, where r = 500 * 0.2^2.
TEST(AbTest, TheIntervalIsThatOfTheNormalMixture) {
  const Effect effect = measure_effect(thumbs(450, 1000), thumbs(550, 1000)).value();
  EXPECT_NEAR(effect.difference, 0.1, 1e-12);
  EXPECT_NEAR(effect.hi95 - effect.difference, 3.0802 * 0.022366, 1e-5);
  EXPECT_NEAR(effect.standardized, 0.2, 1e-3);
  EXPECT_LT(effect.p_value, kFalseVerdictRate);
  EXPECT_GT(measure_effect(thumbs(450, 1000), thumbs(550, 1000), 4)->hi95, effect.hi95);
}

TEST(AbTest, ThePValueAndTheIntervalAgree) {
  for (int up = 100; up < 160; ++up) {
    const Effect effect = measure_effect(thumbs(100, 200), thumbs(up, 200), 2).value();
    EXPECT_EQ(effect.p_value < kFalseVerdictRate, effect.lo95 > 0) << up;
  }
}

TEST(AbTest, TooFewUsersOrNoVariationMeasureNothing) {
  EXPECT_FALSE(measure_effect(thumbs(0, 19), thumbs(100, 100)));
  EXPECT_GT(measure_effect(thumbs(0, 20), thumbs(20, 20))->lo95, 0);
  Sample few;
  Sample many;
  for (int user = 0; user < 3000; ++user) (user % 10 == 0 ? few : many).add(0.1);
  EXPECT_FALSE(measure_effect(few, many));
}

TEST(AbTest, ABrokenSplitIsToldFromChance) {
  const std::array even{0.5, 0.5};
  EXPECT_EQ(split_p_value(std::array<int64_t, 2>{0, 0}, even), 1);
  EXPECT_NEAR(split_p_value(std::array<int64_t, 2>{2, 0}, even), 0.25 / (0.5 * 51 / 101), 1e-6);
  EXPECT_GT(split_p_value(std::array<int64_t, 2>{5100, 4900}, even), 0.1);
  EXPECT_LT(split_p_value(std::array<int64_t, 2>{5300, 4700}, even), kFalseSplitAlarmRate);
  EXPECT_EQ(split_p_value(std::array<int64_t, 2>{9000, 1000}, std::array{0.9, 0.1}), 1);
}

int count_verdicts(const simulation::Trial& trial, int trials) {
  int verdicts = 0;
  for (int seed = 0; seed < trials; ++seed) {
    if (users_until_verdict(trial, seed)) ++verdicts;
  }
  return verdicts;
}

TEST(AbTest, LookingAfterEveryUserRarelyGivesAFalseVerdict) {
  using enum simulation::Metric;
  EXPECT_LE(count_verdicts({Thumbs, 0.5, 1, 2000}, 300), 15);
  EXPECT_LE(count_verdicts({Length, 0.1, 1, 2000}, 300), 15);
  EXPECT_GE(count_verdicts({Thumbs, 0.5, 1.2, 2000}, 100), 95);
}

}  // namespace
}  // namespace paddock::stats
