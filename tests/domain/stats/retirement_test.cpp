#include "domain/stats/retirement.h"

#include <gmock/gmock.h>

#include "domain/stats/matchmaking.h"
#include "support/simulated_arena.h"

namespace paddock::stats {
namespace {

// Each model meets model 0, which is not in the field, and wins so many of so many battles.
Ratings against_reference(const std::vector<std::pair<int, int>>& records, int strangers = 0) {
  std::vector<Vote> votes;
  int model = 0;
  for (const auto& [wins, battles] : records) {
    votes.push_back({.a = ++model, .b = 0, .score = 1, .count = wins});
    votes.push_back({.a = model, .b = 0, .score = 0, .count = battles - wins});
  }
  return fit_ratings(votes, model + 1 + strangers);
}

// Of model 3, when the top two are kept.
Standing standing_of_third(const std::vector<std::pair<int, int>>& records) {
  return test_retirement(against_reference(records), 3, std::vector{1, 2, 3}, {.keep_top = 2});
}

constexpr std::pair kStrong{60'000, 100'000};
constexpr std::pair kEven{50'000, 100'000};

TEST(Retirement, AModelShownToBeBehindTheCutoffIsRetired) {
  const Standing standing = standing_of_third({kStrong, kEven, {160, 400}});
  EXPECT_EQ(standing.verdict, Verdict::Retire);
  EXPECT_EQ(standing.cutoff, 2);
  EXPECT_NEAR(standing.lead.value, -70, 1);
  EXPECT_GE(standing.evidence, kConvincingEvidence);
}

TEST(Retirement, AnOrdinaryIntervalBelowTheCutoffIsNotEnough) {
  const Standing standing = standing_of_third({kStrong, kEven, {178, 400}});
  EXPECT_LT(standing.lead.hi95(), 0);
  EXPECT_EQ(standing.verdict, Verdict::Undecided);
}

TEST(Retirement, AModelAheadIsKeptAndAFewVotesDecideNothing) {
  EXPECT_EQ(standing_of_third({kStrong, kEven, {240, 400}}).verdict, Verdict::Keep);
  EXPECT_EQ(standing_of_third({kStrong, kEven, {0, 49}}).verdict, Verdict::Undecided);
}

TEST(Retirement, ALuckyNewcomerPushesNobodyOut) {
  EXPECT_EQ(standing_of_third({kStrong, {8, 10}, {2000, 4000}}).verdict, Verdict::Undecided);
}

TEST(Retirement, OneCappedVoterCanRetireAModelThatAlwaysLoses) {
  std::vector<Vote> votes{{.a = 0, .b = 1, .score = 0.5, .voter = 0, .count = 60},
                          {.a = 0, .b = 2, .score = 1, .voter = 0, .count = 60},
                          {.a = 1, .b = 2, .score = 1, .voter = 0, .count = 60}};
  cap_voters(votes, 3, 25);
  const Ratings ratings = fit_ratings(votes, 3, {.cluster = true});
  EXPECT_EQ(test_retirement(ratings, 2, std::vector{0, 1, 2}, {.keep_top = 2}).verdict,
            Verdict::Retire);
}

TEST(Retirement, TheLastTestLeavesNothingOpen) {
  const Standing behind = standing_of_third({kStrong, kEven, {2420, 5000}});
  EXPECT_EQ(behind.verdict, Verdict::Retire);
  EXPECT_TRUE(behind.at_limit);
  EXPECT_EQ(standing_of_third({kStrong, kEven, {2455, 5000}}).verdict, Verdict::Keep);
}

TEST(Retirement, NothingIsRetiredAcrossGroupsOrWhileThereIsRoom) {
  const Ratings ratings = against_reference({kStrong, {10, 1000}}, 2);
  EXPECT_EQ(test_retirement(ratings, 2, std::vector{1, 2, 3, 4}, {.keep_top = 2}).verdict,
            Verdict::Undecided);
  EXPECT_EQ(test_retirement(ratings, 2, std::vector{1, 2}, {.keep_top = 2}).verdict, Verdict::Keep);
}

double weight_of(const Ratings& ratings, const Entrant& first, const Entrant& second) {
  return weigh_pairings(ratings, std::vector{first, second}).at(0).weight;
}

TEST(Matchmaking, FavoursBridgesThenCutoffsThenTheUndecidedThenEvenMatches) {
  const Ratings ratings = against_reference({kEven, kEven, {90, 100}}, 1);
  const std::vector weights{
      weight_of(ratings, {1, false}, {4, true}),  weight_of(ratings, {1, false}, {2, true, 1}),
      weight_of(ratings, {1, false}, {2, true}),  weight_of(ratings, {1, false}, {2, false}),
      weight_of(ratings, {1, false}, {3, false}), 0.0};
  EXPECT_EQ(std::ranges::adjacent_find(weights, std::less_equal()), weights.end());
  EXPECT_EQ(weight_of(ratings, {1, false}, {}), weights.front());
}

TEST(Matchmaking, DrawsInProportionToWeight) {
  const std::vector<Pairing> pairings{{0, 1, 1}, {0, 2, 3}};
  EXPECT_EQ(draw_pairing(pairings, 0.24).second, 1);
  EXPECT_EQ(draw_pairing(pairings, 0.26).second, 2);
  EXPECT_EQ(draw_pairing(pairings, 1).second, 2);
}

// A small run of `./run bench decisions`, so its bounds are looser than the targets.
TEST(SimulatedArena, DecidesRightlyWithFewVotes) {
  constexpr int kTrials = 120;
  int wrong = 0;
  int64_t battles = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    const simulation::Career career = simulation::Arena({}, seed).try_newcomer();
    EXPECT_FALSE(career.belongs && career.retired) << seed;
    if (!career.belongs && !career.retired) ++wrong;
    battles += career.battles;
  }
  EXPECT_LE(wrong, kTrials / 6);
  EXPECT_LE(battles / kTrials, 1250);
}

TEST(SimulatedArena, IntervalsCoverTheTruthWhenVotersHaveTastes) {
  constexpr int kTrials = 30;
  double covered = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    covered += simulation::Arena({.taste = 100}, seed).count_covered(300);
  }
  EXPECT_NEAR(covered / kTrials / simulation::Arena::kIncumbents, 0.945, 0.025);
}

}  // namespace
}  // namespace paddock::stats
