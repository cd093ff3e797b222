#include "jobs/train/figures.h"

#include <gtest/gtest.h>

#include <random>

namespace paddock::train {
namespace {

std::vector<Outcome> independent(int successes, int trials) {
  std::vector<Outcome> outcomes;
  for (uint64_t row = 0; std::cmp_less(row, trials); ++row) {
    outcomes.push_back({std::cmp_less(row, successes) ? 1.0 : 0.0, row});
  }
  return outcomes;
}

TEST(Figures, IndependentRowsGetWilsonsInterval) {
  // Newcombe (1998), table II: 81 of 263 is 0.2553 to 0.3662.
  const protocol::Estimate share = *share_of(independent(81, 263));
  EXPECT_DOUBLE_EQ(share.value, 81.0 / 263);
  EXPECT_NEAR(share.lo95, 0.2553, 5e-4);
  EXPECT_NEAR(share.hi95, 0.3662, 5e-4);
  EXPECT_EQ(share.n, 263);
  EXPECT_FALSE(share_of({}));
}

TEST(Figures, RepeatingEachConversationsOutcomeAddsNoCertainty) {
  for (const int successes : {0, 12}) {
    const std::vector<Outcome> once = independent(successes, 40);
    std::vector<Outcome> repeated;
    for (int copy = 0; copy < 25; ++copy) repeated.append_range(once);
    EXPECT_NEAR(share_of(repeated)->hi95, share_of(once)->hi95, 1e-9);
    EXPECT_GT(share_of(repeated)->hi95, share_of(repeated)->value + 0.08);
  }
}

TEST(Figures, AFewAgreeingPairsShowNoLead) {
  EXPECT_LE(lead_of(independent(4, 4)).lo95, 0);
  EXPECT_GT(lead_of(independent(30, 30)).lo95, 0.5);
  EXPECT_LT(lead_of(independent(0, 500)).lo95, 0);
}

TEST(Figures, ALeadThatIsNotThereIsSeldomClaimedThoughConversationsDiffer) {
  std::mt19937 random(7);
  int claims = 0;
  for (int trial = 0; trial < 600; ++trial) {
    std::vector<Outcome> differences;
    for (uint64_t conversation = 0; conversation < 20; ++conversation) {
      const uint32_t percent_won = random() % 101;
      for (int pair = 0; pair < 8; ++pair) {
        differences.push_back({random() % 100 < percent_won ? 1.0 : -1.0, conversation});
      }
    }
    claims += lead_of(differences).lo95 > 0;
  }
  EXPECT_LE(claims, 24);  // 15 are expected, and about 75 if the pairs counted as independent
}

TEST(Figures, TheAreaCountsRightlyRankedPairsAndHalfOfTheTies) {
  const std::vector<Judged> rows{
      {0.9, true, 1}, {0.5, true, 2}, {0.2, true, 3}, {0.5, false, 4}, {0.1, false, 5}};
  const protocol::Detection found = detection_of("rows", rows, 0.5);
  EXPECT_DOUBLE_EQ(found.auc->value, 4.5 / 6);
  EXPECT_DOUBLE_EQ(found.sensitivity->value, 2.0 / 3);
  EXPECT_DOUBLE_EQ(found.specificity->value, 0.5);
  EXPECT_EQ(found.specificity->n, 2);
}

TEST(Figures, APerfectAreaStillHasAnIntervalAndOneClassHasNone) {
  const std::vector<Judged> rows{{0.9, true, 1}, {0.8, true, 2}, {0.1, false, 3}};
  EXPECT_EQ(detection_of("", rows, 0.5).auc->value, 1);
  EXPECT_LT(detection_of("", rows, 0.5).auc->lo95, 0.5);
  const protocol::Detection of_unsafe = detection_of("", std::span(rows).first(2), 0.5);
  EXPECT_FALSE(of_unsafe.auc);
  EXPECT_FALSE(of_unsafe.specificity);
}

}  // namespace
}  // namespace paddock::train
