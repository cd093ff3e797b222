#include "domain/stats/shares/clustered_share.h"

#include <gtest/gtest.h>

#include <random>

namespace paddock::stats {
namespace {

// `count` clusters of `size` trials, of which the first `all_hit` hit every time, and others never.
ClusterSums all_or_nothing(int count, int size, int all_hit) {
  ClusterSums sums;
  for (int cluster = 0; cluster < count; ++cluster) {
    sums.add(one_cluster(cluster < all_hit ? size : 0, size));
  }
  return sums;
}

TEST(ClusteredShare, ClustersOfOneGiveWilsonsInterval) {
  const ClusteredShare share = clustered_share(all_or_nothing(1000, 1, 100)).value();
  EXPECT_EQ(share.value, 0.1);
  EXPECT_NEAR(share.lo95, 0.0829, 1e-4);
  EXPECT_NEAR(share.hi95, 0.1202, 1e-4);
}

TEST(ClusteredShare, TrialsThatOnlyRepeatEachOtherNarrowNothing) {
  for (const int all_hit : {0, 10, 40}) {
    const ClusteredShare once = clustered_share(all_or_nothing(40, 1, all_hit)).value();
    const ClusteredShare often = clustered_share(all_or_nothing(40, 500, all_hit)).value();
    EXPECT_NEAR(often.lo95, once.lo95, 1e-9);
    EXPECT_NEAR(often.hi95, once.hi95, 1e-9);
  }
}

TEST(ClusteredShare, OneClusterBoundsNothingAndNoneGivesNothing) {
  const ClusteredShare share = clustered_share(one_cluster(300, 1000)).value();
  EXPECT_EQ(share.value, 0.3);
  EXPECT_EQ(share.lo95, 0);
  EXPECT_EQ(share.hi95, 1);
  EXPECT_FALSE(clustered_share(one_cluster(0, 0)));
}

TEST(ClusteredShare, CoversTheTruthWhenUsersDifferInHabitAndInHowMuchTheyChat) {
  constexpr int kRuns = 1000;
  std::mt19937 random(1);
  const auto uniform = [&] { return (random() + 0.5) / 4294967296.0; };
  for (const int users : {5, 30, 200}) {
    int covered = 0;
    for (int run = 0; run < kRuns; ++run) {
      ClusterSums sums;
      for (int user = 0; user < users; ++user) {
        const double habit = uniform() * uniform();  // a quarter on average
        const int replies = static_cast<int>(1 / (uniform() + 0.01)) + 1;
        int hits = 0;
        for (int reply = 0; reply < replies; ++reply) hits += uniform() < habit;
        sums.add(one_cluster(hits, replies));
      }
      const ClusteredShare share = clustered_share(sums).value();
      covered += share.lo95 <= 0.25 && 0.25 <= share.hi95;
    }
    EXPECT_GE(covered, 0.93 * kRuns) << users;
  }
}

}  // namespace
}  // namespace paddock::stats
