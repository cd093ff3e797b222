#include "domain/stats/ratings.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <random>

namespace paddock::stats {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr double kPoints = 400 / std::numbers::ln10;

Vote won(int winner, int loser, int count, int voter = kUnknownVoter) {
  return {.a = winner, .b = loser, .score = 1, .voter = voter, .count = count};
}

Vote tied(int a, int b, int count) { return {.a = a, .b = b, .score = 0.5, .count = count}; }

// Model i is 20 i points strong, and a reply twice as long gains `length_effect`.
std::vector<Vote> random_votes(int count, int models, int voters, double length_effect = 0) {
  std::mt19937 random(7);
  std::vector<Vote> votes(count);
  for (Vote& vote : votes) {
    vote.a = static_cast<int>(random() % models);
    vote.b = static_cast<int>((vote.a + 1 + random() % (models - 1)) % models);
    vote.voter = static_cast<int>(random() % voters);
    const auto length = [&](int model) { return (model == 0 ? 3.0 : 1.0) * (1 + random() % 100); };
    vote.length_gap = length_gap(length(vote.a), length(vote.b));
    const double lead = 20.0 * (vote.a - vote.b) + 3 * length_effect * vote.length_gap;
    vote.score = std::bernoulli_distribution(preference({lead, 0}).chance)(random) ? 1 : 0;
  }
  return votes;
}

TEST(Ratings, TwoModelsAreApartByTheLogOfTheirOdds) {
  const Ratings ratings = fit_ratings(std::vector{won(0, 1, 75), won(1, 0, 25)}, 2, {.prior = 0});
  const Estimate lead = ratings.lead(0, 1).value();
  EXPECT_NEAR(lead.value, 400 * std::log10(3), 1e-4);
  EXPECT_NEAR(lead.se, kPoints / std::sqrt(100 * 0.75 * 0.25), 1e-4);
  EXPECT_NEAR(ratings[0].points.value + ratings[1].points.value, 2000, 1e-4);
  EXPECT_NEAR(ratings[0].points.se, lead.se / 2, 1e-4);
  EXPECT_NEAR(preference(lead).chance, 0.75, 1e-6);
  EXPECT_NEAR(preference(lead).lo95, 0.656, 1e-3);
}

TEST(Ratings, ATieIsHalfAWinAndNarrowsTheInterval) {
  const Ratings ratings = fit_ratings(std::vector{won(0, 1, 50), tied(0, 1, 50)}, 2, {.prior = 0});
  EXPECT_NEAR(ratings.lead(0, 1)->value, 400 * std::log10(3), 1e-4);
  EXPECT_NEAR(ratings.lead(0, 1)->se, kPoints * std::sqrt(100 * 0.0625) / 18.75, 1e-4);
  EXPECT_THAT(ratings[0], FieldsAre(testing::_, 0, 100, 50, 50, 100, false));
}

TEST(Ratings, ACleanSweepIsFiniteAndUncertain) {
  for (const bool cluster : {false, true}) {
    const Ratings ratings = fit_ratings(std::vector{won(0, 1, 5, 0)}, 2, {.cluster = cluster});
    EXPECT_THAT(ratings.lead(0, 1)->value, testing::AllOf(testing::Gt(200), testing::Lt(600)));
    EXPECT_GT(ratings.lead(0, 1)->se, 200);
  }
  EXPECT_LT(fit_ratings(std::vector{won(0, 1, 3)}, 2).lead(0, 1)->lo95(), 0);
  EXPECT_GT(fit_ratings(std::vector{tied(0, 1, 5)}, 2).lead(0, 1)->se, 100);
  EXPECT_GT(fit_ratings(std::vector{won(0, 1, 1'000'000)}, 2).lead(0, 1)->lo95(), 1000);
}

TEST(Ratings, GroupsThatNeverMetAreRatedApart) {
  const std::vector votes{won(0, 1, 3), won(1, 0, 1), won(2, 3, 2), won(3, 4, 2), won(4, 2, 1)};
  const Ratings ratings = fit_ratings(votes, 6, {.prior = 0});
  EXPECT_THAT(find_groups(votes, 6), ElementsAre(1, 1, 0, 0, 0, 2));
  EXPECT_FALSE(ratings.lead(0, 2));
  EXPECT_NEAR(ratings[0].points.value, 1000 + 200 * std::log10(3), 1e-4);
  EXPECT_EQ(ratings[5].battles, 0);
  const std::vector<Rank> ranks = ratings.ranks(std::vector{0, 1, 2});
  EXPECT_THAT(ranks, ElementsAre(FieldsAre(1, 1, 2), FieldsAre(2, 1, 2), FieldsAre(1, 1, 1)));
}

TEST(Ratings, AnAnchorKeepsTheScaleWhenWeakModelsArrive) {
  std::vector votes{won(0, 1, 600), won(1, 0, 400)};
  const RatingOptions anchored{.anchor = Anchor{1, 1200}};
  const Ratings before = fit_ratings(votes, 2, anchored);
  votes.insert(votes.end(), {won(0, 2, 900), won(2, 0, 100)});
  const Ratings after = fit_ratings(votes, 3, anchored);
  EXPECT_THAT(after[1].points, FieldsAre(1200, 0));
  EXPECT_NEAR(after[0].points.value, before[0].points.value, 0.5);
  EXPECT_NEAR(after[0].points.se, after.lead(0, 1)->se, 1e-4);
}

TEST(Ratings, ARankRangeSpansTheModelsThatCannotBeToldApart) {
  const std::vector votes{won(0, 1, 51), won(1, 0, 49), won(1, 2, 90), won(2, 1, 10)};
  EXPECT_THAT(fit_ratings(votes, 3).ranks(std::vector{0, 1, 2}),
              ElementsAre(FieldsAre(1, 1, 2), FieldsAre(2, 1, 2), FieldsAre(3, 3, 3)));
}

TEST(Ratings, LengthControlTakesAwayWhatLengthWon) {
  const std::vector<Vote> votes = random_votes(10'000, 3, 1000, 100);
  EXPECT_GT(fit_ratings(votes, 3).lead(0, 1)->lo95(), 50);
  const Ratings controlled = fit_ratings(votes, 3, {.control_length = true});
  EXPECT_NEAR(controlled.lead(0, 1)->value, -20, 3 * controlled.lead(0, 1)->se);
  EXPECT_NEAR(controlled.length_effect()->value, 100, 3 * controlled.length_effect()->se);
  EXPECT_LT(controlled.length_effect()->se, 5);
}

TEST(Ratings, RepeatingAVoteAddsNothingOnceClustered) {
  std::vector<Vote> votes(100);
  for (int voter = 0; voter < 100; ++voter) votes[voter] = won(voter % 2, 1 - voter % 2, 16, voter);
  EXPECT_NEAR(fit_ratings(votes, 2, {.prior = 0}).lead(0, 1)->se, kPoints * 2 / 40, 1e-4);
  const Ratings clustered = fit_ratings(votes, 2, {.prior = 0, .cluster = true});
  EXPECT_NEAR(clustered.lead(0, 1)->se, kPoints * 2 / 10, 1e-4);
  EXPECT_FALSE(clustered[0].few_voters);
}

TEST(Ratings, ATeamOfThreeGetsAUsableBoardThatIsNeverSurerThanItsVotes) {
  for (const int voters : {1, 3}) {
    std::vector<Vote> votes = random_votes(4000, 6, voters);
    const double independent = fit_ratings(votes, 6).lead(5, 0)->se;
    cap_voters(votes, 6, 25);
    const Ratings ratings = fit_ratings(votes, 6, {.cluster = true});
    EXPECT_GT(ratings.lead(5, 0)->se, 0.95 * independent);
    EXPECT_GT(ratings.lead(5, 0)->lo95(), 0);
    EXPECT_EQ(ratings[0].voters, voters);
    EXPECT_TRUE(ratings[0].few_voters);
  }
}

TEST(Ratings, ThreeVotersWhoAgreeGetThePrecisionOfTheirVotes) {
  const std::vector votes{won(0, 1, 25, 0), won(0, 1, 25, 1), won(0, 1, 25, 2)};
  EXPECT_NEAR(fit_ratings(votes, 2, {.cluster = true}).lead(0, 1)->se,
              fit_ratings(votes, 2).lead(0, 1)->se, 1e-3);
}

TEST(Ratings, ThreeVotersWhoDisagreeSettleNothing) {
  const std::vector votes{won(0, 1, 500, 0), won(0, 1, 500, 1), won(1, 0, 500, 2)};
  EXPECT_LT(fit_ratings(votes, 2, {.cluster = true}).lead(0, 1)->lo95(), 0);
}

// More models than one panel of the matrix routines, and few enough pairs for the sparse product.
TEST(Ratings, VariancesAddUpAlongAChain) {
  constexpr int kModels = 300;
  std::vector<Vote> votes;
  for (int model = 1; model < kModels; ++model) {
    votes.insert(votes.end(), {won(model, model - 1, 60), won(model - 1, model, 40)});
  }
  const Estimate lead = fit_ratings(votes, kModels, {.prior = 0}).lead(kModels - 1, 0).value();
  EXPECT_NEAR(lead.value, (kModels - 1) * 400 * std::log10(1.5), 1e-3);
  EXPECT_NEAR(lead.se, kPoints * std::sqrt((kModels - 1) / 24.0), 1e-3);
}

TEST(Votes, OneVotersWeightOnAModelIsCapped) {
  std::vector votes{won(0, 1, 60, 0), won(0, 2, 40, 0), won(3, 4, 5, 0), won(1, 0, 9, 1),
                    won(1, 0, 99)};
  cap_voters(votes, 5, 25);
  std::vector<float> weights;
  weights.reserve(votes.size());
  for (const Vote& vote : votes) weights.push_back(vote.weight);
  EXPECT_THAT(weights, ElementsAre(0.25, 0.25, 1, 1, 1));
}

TEST(Votes, TheUnbeatenAreFoundFromEitherEnd) {
  EXPECT_THAT(find_unbeaten(std::vector{won(0, 1, 5)}, 2), ElementsAre(0));
  EXPECT_THAT(find_unbeaten(std::vector{tied(1, 2, 1), won(1, 0, 1)}, 3),
              UnorderedElementsAre(1, 2));
  EXPECT_THAT(find_unbeaten(std::vector{won(0, 1, 1), won(1, 2, 1), won(2, 0, 1)}, 4), IsEmpty());
}

}  // namespace
}  // namespace paddock::stats
