#include <gmock/gmock.h>

#include "support/simulated_failures.h"

namespace paddock::experiments {
namespace {

using simulation::FailureSimulation;
using simulation::FailureTrial;
using simulation::Fault;

constexpr int kFailureTrials = 20;

int count_wins(FailureTrial trial, size_t arm,
               simulation::Ending (FailureSimulation::*run)() = &FailureSimulation::run) {
  trial.max_users = 1500;
  int wins = 0;
  for (int seed = 0; seed < kFailureTrials; ++seed) {
    if ((FailureSimulation(trial, seed).*run)().winner == arm) ++wins;
  }
  return wins;
}

TEST(FailingArms, NeverWinByFailingTheirUnhappyUsersOnAnyMetric) {
  constexpr Fault kUnhappy{0.09};
  int wins = 0;
  int wins_if_ignored = 0;
  for (const auto& [name, signal, lift] : simulation::kSignalCases) {
    wins += count_wins({signal, {}, kUnhappy}, 1) + count_wins({signal, kUnhappy}, 0);
    wins_if_ignored +=
        count_wins({signal, {}, kUnhappy}, 1, &FailureSimulation::run_ignoring_failures);
  }
  const int trials = kFailureTrials * std::ssize(simulation::kSignalCases);
  EXPECT_LE(wins, 2 * trials / 20);
  EXPECT_GE(wins_if_ignored, trials / 2);
}

TEST(FailingArms, ThatFailAlikeRarelyGiveAVerdict) {
  constexpr Fault kAny{0.08, false};
  int verdicts = 0;
  for (const auto& [name, signal, lift] : simulation::kSignalCases) {
    verdicts += count_wins({signal, kAny, kAny}, 0) + count_wins({signal, kAny, kAny}, 1);
  }
  EXPECT_LE(verdicts, kFailureTrials * std::ssize(simulation::kSignalCases) / 20);
}

TEST(FailingArms, DoNotWinByUsersWhoLeaveUnseen) {
  const FailureTrial trial{.treatment = {.share = 0.2, .is_seen = false}};
  EXPECT_LE(count_wins(trial, 1), 1);
  EXPECT_GE(count_wins(trial, 1, &FailureSimulation::run_ignoring_failures), 15);
}

TEST(FailingArms, DoNotLoseBecauseTheirUsersChatMore) {
  const FailureTrial trial{.lift = 7.0 / 6, .requests = {5, 20}, .request_failures = 0.02};
  EXPECT_EQ(count_wins(trial, 0), 0);
  EXPECT_GE(count_wins(trial, 1), 12);
}

TEST(FailingArms, DoNotWinByFailingOnlyTheLastOfManyRequests) {
  EXPECT_LE(count_wins({.treatment = {0.2}, .requests = {20, 20}}, 1), 1);
}

TEST(FailingArms, CountNoMoreWhereFewUsersSendEvents) {
  store::ExperimentTotals totals{.arms = std::vector<store::ArmTotals>(1)};
  totals.arms[0].add({store::Service::Answered, 1, 0}, 1800);
  totals.arms[0].add({store::Service::Error, 1, 1}, 200);
  totals.events["thumbs"].arms.resize(1);
  totals.events["thumbs"].arms[0].answered[0].means.add(1, 90);
  EXPECT_DOUBLE_EQ(counted_values(tally(totals, usual_metric("thumbs"))[0]).mean(), 0.9);
}

TEST(FailingArms, CostHonestOnesFewUsers) {
  for (const double reporting : {1.0, 0.5}) {
    const FailureTrial trial{.lift = 1.25, .reporting = reporting};
    int users = 0;
    int users_if_ignored = 0;
    for (int seed = 0; seed < 2 * kFailureTrials; ++seed) {
      users += FailureSimulation(trial, seed).run().users;
      users_if_ignored += FailureSimulation(trial, seed).run_ignoring_failures().users;
    }
    EXPECT_LE(users, 1.2 * users_if_ignored) << reporting;
  }
}

}  // namespace
}  // namespace paddock::experiments
