// Runs the seeded simulations of retirement, intervals, ill-behaved entrants and A/B tests, and
// times a fit of the size that a busy server makes. Prints one JSON object for each case.
#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "base/json/json.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "base/thread_pool.h"
#include "tests/support/simulated_arena.h"
#include "tests/support/simulated_entrants.h"
#include "tests/support/simulated_experiment.h"

namespace paddock::simulation {
namespace {

void print(const Json& result) {
  fmt::println("{}", dump_json(result));
  std::fflush(stdout);
}

// Trial i has seed i, so the result does not depend on the threads.
template <typename Run>
auto repeat(int trials, const Run& run) {
  std::vector<decltype(run(0))> results(trials);
  ThreadPool(usable_cpus()).for_each(trials, [&](size_t i, int) { results[i] = run(i); });
  return results;
}

void try_newcomers(const char* name, const Conditions& conditions, int trials) {
  const auto run = [&](uint64_t seed) { return Arena(conditions, seed).try_newcomer(); };
  std::array<int, 2> tried{};
  std::array<int, 2> retired{};
  double battles = 0;
  for (const Career& career : repeat(trials, run)) {
    ++tried[career.belongs ? 1 : 0];
    if (career.retired) ++retired[career.belongs ? 1 : 0];
    battles += static_cast<double>(career.battles);
  }
  print({{"kind", conditions.level_with_cutoff ? "level" : "newcomers"},
         {"case", name},
         {"votes", battles / trials},
         {"top", {retired[1], tried[1]}},
         {"others", {retired[0], tried[0]}}});
}

void check_intervals(const char* name, const Conditions& conditions, int trials) {
  constexpr int kRounds = 600;
  const auto covered =
      repeat(trials, [&](uint64_t seed) { return Arena(conditions, seed).count_covered(kRounds); });
  print({{"kind", "coverage"},
         {"case", name},
         {"covered", {std::reduce(covered.begin(), covered.end()), trials * Arena::kIncumbents}}});
}

void try_conducts(int seasons) {
  constexpr double kSpacing = 50;
  const auto play = [&](Conduct conduct) {
    return summarize(
        repeat(seasons, [&](uint64_t seed) { return Season(conduct, kSpacing, seed).play(); }));
  };
  const ConductSummary without = play(Conduct::Absent);
  std::vector<Conduct> conducts{Conduct::Honest, Conduct::ExcusedIfBad};
  conducts.append_range(kMisconducts);
  for (const Conduct conduct : conducts) {
    const ConductSummary with = play(conduct);
    print({{"kind", std::ranges::contains(kMisconducts, conduct) ? "misconduct" : "control"},
           {"case", kConductNames.of(conduct)},
           {"gain", {with.gain, with.gain_se}},
           {"kept", {with.kept, seasons}},
           {"champion", {with.champion, seasons}},
           {"votes", {with.votes, with.votes_se}},
           {"votes_without", {without.votes, without.votes_se}}});
  }
}

void run_experiments(const char* name, const Trial& trial, int trials) {
  int verdicts = 0;
  double users = 0;
  for (const auto ended : repeat(trials, std::bind_front(users_until_verdict, trial))) {
    if (ended) ++verdicts;
    users += ended.value_or(trial.max_users);
  }
  print({{"kind", trial.lift == 1 ? "a/a" : "a/b"},
         {"case", name},
         {"verdicts", {verdicts, trials}},
         {"users", users / trials}});
}

// Any model may meet any other, which is the slowest case.
void time_large_fit(uint64_t seed) {
  constexpr int kModels = 2000;
  std::mt19937_64 random(seed);
  std::vector<stats::Vote> votes(1'000'000);
  for (stats::Vote& vote : votes) {
    vote.a = static_cast<int>(random() % (kModels - 1));
    vote.b = static_cast<int>((vote.a + 1 + random() % (kModels - 2)) % (kModels - 1));
    vote.voter = static_cast<int>(random() % 40'000);
    const double win = stats::preference({(vote.a - vote.b) / 10.0, 0}).chance;
    vote.score = std::bernoulli_distribution(win)(random) ? 1 : 0;
  }
  votes.back().a = kModels - 1;  // a newcomer, whose one voter calls for a second sandwich
  const std::clock_t start = std::clock();
  stats::cap_voters(votes, kModels, 25);
  const stats::Ratings ratings = stats::fit_ratings(votes, kModels, {.cluster = true});
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  print({{"kind", "fit"},
         {"case", fmt::format("{} votes on {} models", votes.size(), ratings.size())},
         {"seconds", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC},
         {"megabytes", usage.ru_maxrss / 1000}});
}

void simulate(int trials) {
  const std::vector<std::pair<const char*, Conditions>> cases{
      {"plain", {}},
      {"30% ties", {.tie_share = 0.3}},
      {"uncertain cutoff", {.incumbent_battles = 1200}},
      {"voters with tastes", {.taste = 100}}};
  for (auto [name, conditions] : cases) {
    const bool is_plain = name == cases.front().first;
    try_newcomers(name, conditions, is_plain ? 4 * trials : trials / 2);
    if (conditions.incumbent_battles == Conditions().incumbent_battles) {
      check_intervals(name, conditions, trials / 4);
    }
    conditions.level_with_cutoff = true;
    try_newcomers(name, conditions, trials);
  }
  try_conducts(std::max(trials / 10, 2));
  run_experiments("thumbs", {}, trials);
  run_experiments("a rare event", {Metric::RareEvent}, trials);
  run_experiments("a rare event, split 90/10", {Metric::RareEvent, 0.1}, trials);
  run_experiments("skewed lengths", {Metric::Length}, trials);
  run_experiments("skewed lengths, split 90/10", {Metric::Length, 0.1}, trials);
  run_experiments("thumbs, 60% against 66%", {.lift = 1.1}, trials);
}

}  // namespace
}  // namespace paddock::simulation

// The argument is "fit", "entrants" for those cases alone, or the number of trials in each case.
int main(int count, char** words) {
  const std::string_view what = count > 1 ? words[1] : "";
  if (what == "fit") {
    paddock::simulation::time_large_fit(0);
  } else if (what == "entrants") {
    paddock::simulation::try_conducts(100);
  } else {
    paddock::simulation::simulate(static_cast<int>(paddock::parse_integer(what).value_or(1000)));
  }
}
