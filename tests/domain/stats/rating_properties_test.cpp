#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <random>

#include "domain/stats/ratings.h"
#include "support/property.h"

namespace paddock::stats {

// How RapidCheck shows a failing case.
// NOLINTNEXTLINE(readability-identifier-naming)
void showValue(const Vote& vote, std::ostream& out) {
  out << vote.count << " x {" << vote.a << " scores " << vote.score << " against " << vote.b
      << ", voter " << vote.voter << ", gap " << vote.length_gap << "}";
}

namespace {

constexpr int kRatedModels = 6;
constexpr int kKnownVoters = 4;
constexpr double kSamePoints = 0.01;

using Votes = std::vector<Vote>;

// Few enough for clean sweeps, models without a vote and groups that never met.
rc::Gen<Vote> any_vote() {
  const auto make = [](int a, int step, int halves, int voter, int tenths, int count) {
    return Vote{.a = a,
                .b = (a + step) % kRatedModels,
                .score = static_cast<float>(halves) / 2,
                .voter = voter,
                .length_gap = static_cast<float>(tenths) / 10,
                .count = count};
  };
  return rc::gen::apply(make, number_between(0, kRatedModels - 1),
                        number_between(1, kRatedModels - 1), number_between(0, 2),
                        number_between(kUnknownVoter, kKnownVoters - 1), number_between(-9, 9),
                        rc::gen::element(1, 1, 2, 5, 300));
}

Votes draw_votes() { return *list_of(any_vote(), 30).as("votes"); }

RatingOptions draw_options() {
  return {.prior = *rc::gen::element(1.0, 0.1, 10.0).as("prior"),
          .cluster = *rc::gen::arbitrary<bool>().as("cluster"),
          .control_length = *rc::gen::arbitrary<bool>().as("control length")};
}

std::mt19937 draw_shuffler() { return std::mt19937(*rc::gen::noShrink(number_between(0, 9999))); }

void assert_same(const Estimate& one, const Estimate& other) {
  RC_ASSERT(std::abs(one.value - other.value) < kSamePoints);
  RC_ASSERT(std::abs(one.se - other.se) < kSamePoints);
}

// The likelihood has one maximum, so this holds for the right ratings and for no others.
RC_GTEST_PROP(RatingProperties, EachModelScoresWhatItsRatingPredictsButForThePrior, ()) {
  Votes votes = draw_votes();
  const RatingOptions options = draw_options();
  cap_voters(votes, kRatedModels, 25);
  const Ratings ratings = fit_ratings(votes, kRatedModels, options);

  // A reply that is twice as long has a gap of a third.
  const double points_per_gap = 3 * ratings.length_effect().value_or(Estimate()).value;
  std::vector<double> surplus(kRatedModels);
  for (const Vote& vote : votes) {
    const double lead = ratings.lead(vote.a, vote.b)->value + points_per_gap * vote.length_gap;
    const double expected = 1 / (1 + std::pow(10, -lead / 400));
    surplus[vote.a] += vote.weight * vote.count * (vote.score - expected);
    surplus[vote.b] -= vote.weight * vote.count * (vote.score - expected);
  }
  for (int model = 0; model < kRatedModels; ++model) {
    const double logits = (ratings[model].points.value - kMeanRating) * std::numbers::ln10 / 400;
    RC_ASSERT(std::abs(surplus[model] - options.prior * logits / 4) < 1e-3);
  }
}

RC_GTEST_PROP(RatingProperties, TheOrderOfVotesChangesNoDigit, ()) {
  const RatingOptions options = draw_options();
  const auto fit = [&](Votes votes) {
    cap_voters(votes, kRatedModels, 7);
    return fit_ratings(votes, kRatedModels, options);
  };
  Votes votes = draw_votes();
  const Ratings before = fit(votes);
  std::ranges::shuffle(votes, draw_shuffler());
  const Ratings after = fit(votes);
  for (int model = 0; model < kRatedModels; ++model) {
    RC_ASSERT(before[model].points.value == after[model].points.value);
    RC_ASSERT(before[model].points.se == after[model].points.se);
  }
}

RC_GTEST_PROP(RatingProperties, SidesNumberingAndGroupingOfVotesDoNotMatter, ()) {
  const Votes votes = draw_votes();
  const RatingOptions options = draw_options();
  std::vector<int> number(kRatedModels);
  std::iota(number.begin(), number.end(), 0);
  std::ranges::shuffle(number, draw_shuffler());

  Votes rewritten;
  for (const Vote& vote : votes) {
    const Vote turned{.a = number[vote.b],
                      .b = number[vote.a],
                      .score = 1 - vote.score,
                      .voter = vote.voter,
                      .length_gap = -vote.length_gap};
    rewritten.insert(rewritten.end(), vote.count, turned);
  }
  const Ratings before = fit_ratings(votes, kRatedModels, options);
  const Ratings after = fit_ratings(rewritten, kRatedModels, options);
  for (int model = 0; model < kRatedModels; ++model) {
    assert_same(before[model].points, after[number[model]].points);
    RC_ASSERT(before[model].wins == after[number[model]].wins);
    RC_ASSERT(before[model].battles == after[number[model]].battles);
  }
}

RC_GTEST_PROP(RatingProperties, OneMoreWinRaisesTheWinnerAndLowersTheLoser, ()) {
  Votes votes = draw_votes();
  const Ratings before = fit_ratings(votes, kRatedModels);
  Vote win = *any_vote();
  win.score = 1;
  votes.push_back(win);
  const Ratings after = fit_ratings(votes, kRatedModels);
  RC_ASSERT(after[win.a].points.value > before[win.a].points.value);
  RC_ASSERT(after[win.b].points.value < before[win.b].points.value);
}

RC_GTEST_PROP(RatingProperties, ALeadIsUncertainMutualAndTheSameUnderAnyAnchor, ()) {
  const Votes votes = draw_votes();
  RatingOptions options = draw_options();
  const Ratings centred = fit_ratings(votes, kRatedModels, options);
  options.anchor = Anchor{*number_between(0, kRatedModels - 1).as("anchor"), 1500};
  const Ratings anchored = fit_ratings(votes, kRatedModels, options);

  for (const Vote& vote : votes) RC_ASSERT(centred.lead(vote.a, vote.b).has_value());
  for (int a = 0; a < kRatedModels; ++a) {
    for (int b = 0; b < a; ++b) {
      const std::optional<Estimate> lead = centred.lead(a, b);
      if (!lead) continue;
      RC_ASSERT(std::isfinite(lead->se) && lead->se > 0);
      assert_same(*centred.lead(b, a), {-lead->value, lead->se});
      assert_same(*anchored.lead(a, b), *lead);
    }
  }
}

RC_GTEST_PROP(RatingProperties, NoVoterWeighsMoreThanTheCapOnAnyModel, ()) {
  Votes votes = draw_votes();
  const int cap = *number_between(1, 30).as("cap");
  cap_voters(votes, kRatedModels, cap);
  std::map<std::pair<int, int>, double> weights;
  for (const Vote& vote : votes) {
    RC_ASSERT(vote.weight > 0 && vote.weight <= 1);
    RC_ASSERT(vote.voter != kUnknownVoter || vote.weight == 1);
    if (vote.voter == kUnknownVoter) continue;
    for (const int model : {vote.a, vote.b}) {
      RC_ASSERT((weights[{vote.voter, model}] += vote.weight * vote.count) < cap + 1e-4);
    }
  }
}

}  // namespace
}  // namespace paddock::stats
