#include "domain/stats/shares/share_interval.h"

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

namespace paddock::stats {
namespace {

// The exact chance that `misses(successes, trials)` holds after any of the first trials.
template <typename Misses>
double chance_of_ever_missing(double share, int max_trials, const Misses& misses) {
  std::vector<double> unmissed{1};  // by the number of successes
  double missed = 0;
  for (int trials = 1; trials <= max_trials; ++trials) {
    unmissed.push_back(0);
    for (int successes = trials; successes >= 0; --successes) {
      double& chance = unmissed[successes];
      chance = chance * (1 - share) + (successes > 0 ? unmissed[successes - 1] * share : 0);
      if (chance > 0 && misses(successes, trials)) missed += std::exchange(chance, 0);
    }
  }
  return missed;
}

TEST(AnytimeShare, HasTheStandardErrorOfTheReferenceCard) {
  const Share share = anytime_share(2938, 5000);
  EXPECT_DOUBLE_EQ(share.value, 0.5876);
  EXPECT_NEAR(share.standard_error, 0.006961698643291018, 1e-15);
}

TEST(AnytimeShare, StaysWideWhenEveryTrialAgrees) {
  // One success has the mixture 1/2, which is 20 times the likelihood at a share of 1/40.
  EXPECT_NEAR(anytime_share(1, 1).lower, 0.025, 1e-12);
  EXPECT_NEAR(anytime_share(0, 1).upper, 0.975, 1e-12);
  EXPECT_NEAR(anytime_share(100, 100).lower, 0.9430, 1e-4);
  EXPECT_EQ(anytime_share(100, 100).upper, 1);
  EXPECT_EQ(anytime_share(0, 100).lower, 0);
}

TEST(AnytimeShare, HoldsWhenLookedAtAfterEveryTrialAsAnOrdinaryIntervalDoesNot) {
  constexpr int kTrials = 320;
  for (const double truth : {0.5, 0.9, 0.98}) {
    const double ours = chance_of_ever_missing(truth, kTrials, [&](int successes, int trials) {
      const Share share = anytime_share(successes, trials);
      return truth < share.lower || truth > share.upper;
    });
    const double usual = chance_of_ever_missing(truth, kTrials, [&](int successes, int trials) {
      return std::abs(successes - truth * trials) > 1.96 * std::sqrt(trials * truth * (1 - truth));
    });
    EXPECT_THAT(ours, testing::AllOf(testing::Gt(0.01), testing::Lt(0.05))) << truth;
    EXPECT_GT(usual, 0.3) << truth;
  }
}

}  // namespace
}  // namespace paddock::stats
