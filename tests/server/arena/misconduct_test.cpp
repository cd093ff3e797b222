#include <gtest/gtest.h>

#include "support/simulated_entrants.h"

namespace paddock::simulation {
namespace {

// Models far apart, so that a season is short. `./run bench decisions` has close ones.
ConductSummary play_seasons(Conduct conduct) {
  constexpr int kSeasons = 8;
  std::vector<SeasonResult> results(kSeasons);
  for (int seed = 0; seed < kSeasons; ++seed) results[seed] = Season(conduct, 120, seed).play();
  return summarize(results);
}

TEST(Misconduct, NoEntrantGainsByItOrHoldsUpTheOthers) {
  const ConductSummary without = play_seasons(Conduct::Absent);
  for (const Conduct conduct : kMisconducts) {
    SCOPED_TRACE(kConductNames.of(conduct));
    const ConductSummary with = play_seasons(conduct);
    EXPECT_LE(with.gain, 2 * with.gain_se);
    EXPECT_EQ(with.kept, 0);
    EXPECT_EQ(with.champion, 0);
    EXPECT_EQ(with.names_shown, 0);
    EXPECT_LE(with.votes, 1.2 * without.votes);
  }
}

TEST(Misconduct, TheSimulationShowsTheGainOfSheddingBadReplies) {
  EXPECT_GT(play_seasons(Conduct::ExcusedIfBad).gain, 100);
}

}  // namespace
}  // namespace paddock::simulation
