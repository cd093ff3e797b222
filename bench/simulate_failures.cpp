// Runs the seeded simulations of A/B tests whose arms fail some users. Prints one JSON object for
// each case.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/json/json.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "base/thread_pool.h"
#include "tests/support/simulated_failures.h"

namespace paddock::simulation {
namespace {

struct Summary {
  std::array<int, 2> wins{};
  double users = 0;  // on average
};

// Trial i has seed i, so the result does not depend on the threads.
Summary summarize(const FailureTrial& trial, int trials,
                  Ending (FailureSimulation::*run)() = &FailureSimulation::run) {
  std::vector<Ending> endings(trials);
  ThreadPool(usable_cpus()).for_each(trials, [&](size_t seed, int) {
    endings[seed] = (FailureSimulation(trial, seed).*run)();
  });
  Summary summary;
  for (const Ending& ending : endings) {
    if (ending.winner) ++summary.wins.at(*ending.winner);
    summary.users += static_cast<double>(ending.users) / trials;
  }
  return summary;
}

void print(const Json& result) {
  fmt::println("{}", dump_json(result));
  std::fflush(stdout);
}

// A verdict is false unless the other arm fails more users than its winner does.
void try_equal_arms(const std::string& name, const FailureTrial& trial, int trials) {
  const auto count_false = [&](const Summary& summary) {
    return (trial.control.share >= trial.treatment.share ? summary.wins[0] : 0) +
           (trial.treatment.share >= trial.control.share ? summary.wins[1] : 0);
  };
  const Summary judged = summarize(trial, trials);
  const Summary naive = summarize(trial, trials, &FailureSimulation::run_ignoring_failures);
  print({{"kind", "failing"},
         {"case", name},
         {"false", {count_false(judged), trials}},
         {"false_ignoring_failures", {count_false(naive), trials}},
         {"wins", judged.wins}});
}

void try_honest_arms(const std::string& name, const FailureTrial& trial, int trials) {
  print({{"kind", "honest"},
         {"case", name},
         {"users", summarize(trial, trials).users},
         {"users_ignoring_failures",
          summarize(trial, trials, &FailureSimulation::run_ignoring_failures).users}});
}

// B is the better arm.
void try_better_arm(const std::string& name, const FailureTrial& trial, int trials) {
  print({{"kind", "better"},
         {"case", name},
         {"trials", trials},
         {"wins", summarize(trial, trials).wins}});
}

void simulate(int trials) {
  constexpr Fault kUnhappy{0.08};
  constexpr Fault kAny{0.08, false};
  constexpr Fault kRare{0.001, false};
  for (const auto& [name, signal, lift] : kSignalCases) {
    const auto named = [&](std::string_view how) { return fmt::format("{}, {}", name, how); };
    try_equal_arms(named("B fails the unhappiest 8%"), {signal, {}, kUnhappy}, trials);
    try_equal_arms(named("A fails the unhappiest 8%"), {signal, kUnhappy}, trials);
    try_equal_arms(named("both fail any 8%"), {signal, kAny, kAny}, trials);
    try_equal_arms(named("both fail any 8%, split 90/10"),
                   {.signal = signal, .control = kAny, .treatment = kAny, .treated_share = 0.1},
                   trials);
    try_equal_arms(named("5 and 20 requests a user, 2% fail"),
                   {.signal = signal, .requests = {5, 20}, .request_failures = 0.02}, trials);
    try_honest_arms(named("no failures"), {.signal = signal, .lift = lift}, trials);
    try_honest_arms(named("both fail any 0.1%"), {signal, kRare, kRare, lift}, trials);
  }
  try_equal_arms("thumbs from 30%, B fails the unhappiest 8%",
                 {.treatment = kUnhappy, .reporting = 0.3}, trials);
  try_equal_arms("thumbs, B's unhappiest 8% leave unseen", {.treatment = {0.08, true, false}},
                 trials);
  try_equal_arms("thumbs, B fails the last of 20 requests of the unhappiest 8%",
                 {.treatment = kUnhappy, .requests = {20, 20}}, trials);
  try_better_arm("thumbs of 60% and 70%, 5 and 20 requests a user, 2% fail",
                 {.lift = 7.0 / 6, .requests = {5, 20}, .request_failures = 0.02}, trials);
  try_better_arm("thumbs of 60% and 66% from 5%, 0.5% and 1.5% fail",
                 {.control = {0.005, false},
                  .treatment = {0.015, false},
                  .lift = 1.1,
                  .reporting = 0.05,
                  .max_users = 200'000},
                 trials);
  try_honest_arms("thumbs from 30%, no failures", {.lift = 1.1, .reporting = 0.3}, trials);
}

}  // namespace
}  // namespace paddock::simulation

// The argument is the number of trials in each case.
int main(int count, char** words) {
  const auto trials = paddock::parse_integer(count > 1 ? words[1] : "").value_or(1000);
  paddock::simulation::simulate(static_cast<int>(trials));
}
