#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "server/experiments/analysis.h"

// An A/B test whose arms may fail made-up users, judged by the product's own analysis.
namespace paddock::simulation {

enum class Signal {
  Thumbs,        // mean, higher: up 60% of the time
  Retries,       // sum, lower: 1 for each user on average
  ReturnVisits,  // any, higher: 30% of users
  Complaints,    // any, lower: 20% of users
  Lengths,       // mean, higher: log-normal
  Costs,         // mean, lower: log-normal
};

// The users whose last request an arm fails.
struct Fault {
  double share = 0;
  bool picks_unhappy = true;  // those with the worst values; else any
  bool is_seen = true;        // else they leave without a word, and look answered
};

struct FailureTrial {
  Signal signal = Signal::Thumbs;
  Fault control;
  Fault treatment;
  double lift = 1;       // the treatment's mean over the control's
  double reporting = 1;  // the share of users who send events
  double treated_share = 0.5;
  int max_users = 20'000;

  std::array<int, 2> requests{1, 1};  // of each user, in each arm
  double request_failures = 0;        // the share of requests that either arm fails at random
};

struct Ending {
  std::optional<size_t> winner;
  int users = 0;
};

class FailureSimulation {
 public:
  FailureSimulation(const FailureTrial& trial, uint64_t seed) : trial_(trial), random_(seed) {
    using enum store::Metric::Aggregate;
    using enum store::Metric::Goal;
    const std::array<store::Metric, 6> metrics{{{"e", Mean, Higher},
                                                {"e", Sum, Lower},
                                                {"e", Any, Higher},
                                                {"e", Any, Lower},
                                                {"e", Mean, Higher},
                                                {"e", Mean, Lower}}};
    experiment_.metric = metrics.at(static_cast<size_t>(trial.signal));
    experiment_.arms = {{"a", 1 - trial.treated_share}, {"b", trial.treated_share}};
    totals_.arms.resize(2);
    totals_.events["e"].arms.resize(2);
  }

  Ending run() {
    return run_until([&](Ending& ending) {
      const experiments::Finding finding = experiments::judge_experiment(experiment_, tallies());
      ending.winner = finding.winner;
      return finding.verdict != experiments::Finding::Verdict::Undecided;
    });
  }

  // For comparison: the sequential test alone, on the users who were answered.
  Ending run_ignoring_failures() {
    return run_until([&](Ending& ending) {
      const std::vector<store::ArmTally> arms = tallies();
      const auto effect = stats::measure_effect(arms[0].values, arms[1].values);
      if (!effect || effect->p_value >= stats::kFalseVerdictRate) return false;
      ending.winner = (effect->difference > 0) == prefers_higher() ? 1 : 0;
      return true;
    });
  }

 private:
  // It looks after each of the first 200 users, and then after every 0.5% more.
  template <typename Look>
  Ending run_until(const Look& has_ended) {
    Ending ending;
    for (int next_look = 1; ending.users < trial_.max_users;) {
      add_user();
      if (++ending.users < next_look) continue;
      if (has_ended(ending)) break;
      next_look += 1 + next_look / 200;
    }
    return ending;
  }

  void add_user() {
    const size_t arm = uniform() < trial_.treated_share ? 1 : 0;
    const Fault& fault = arm == 1 ? trial_.treatment : trial_.control;
    const double rank = uniform();
    const double happiness = prefers_higher() ? rank : 1 - rank;
    const bool is_failed = (fault.picks_unhappy ? happiness : uniform()) < fault.share;
    store::ServiceRecord service{.requests = trial_.requests.at(arm)};
    for (int request = 1; request <= service.requests; ++request) {
      const bool is_picked = request == service.requests && is_failed && fault.is_seen;
      const bool fails =
          is_picked || (trial_.request_failures > 0 && uniform() < trial_.request_failures);
      service.last = fails ? store::Service::Error : store::Service::Answered;
      if (fails) ++service.failures;
    }
    totals_.arms[arm].add(service);
    if (uniform() >= trial_.reporting || is_failed || is_failure(service.last)) return;

    const double value = value_at(rank, arm == 1 ? trial_.lift : 1);
    store::MetricTotals& events = totals_.events["e"];
    store::EventTotals& alike = events.arms[arm].answered[service.failed_share()];
    alike.means.add(value);
    alike.sums.add(value);
    if (value > 0) ++alike.positive;
    events.means.include(value);
    events.sums.include(value);
  }

  // The quantile function of a user's value.
  double value_at(double rank, double lift) const {
    switch (trial_.signal) {
      case Signal::Thumbs:
        return rank > 1 - 0.6 * lift ? 1 : 0;
      case Signal::ReturnVisits:
        return rank > 1 - 0.3 * lift ? 1 : 0;
      case Signal::Complaints:
        return rank > 1 - 0.2 * lift ? 1 : 0;
      case Signal::Retries:  // geometric
        return std::floor(std::log1p(-rank) / std::log(lift / (1 + lift)));
      case Signal::Lengths:
      case Signal::Costs:
        break;
    }
    // Tukey's approximation of the normal quantile.
    return lift * std::exp(4.91 * (std::pow(rank, 0.14) - std::pow(1 - rank, 0.14)));
  }

  std::vector<store::ArmTally> tallies() const {
    return experiments::tally(totals_, experiment_.metric);
  }
  bool prefers_higher() const { return experiment_.metric.goal == store::Metric::Goal::Higher; }
  double uniform() { return std::uniform_real_distribution<>()(random_); }

  FailureTrial trial_;
  std::mt19937_64 random_;
  store::Experiment experiment_;
  store::ExperimentTotals totals_;
};

struct SignalCase {
  const char* name;
  Signal signal;
  double lift;  // for the better, by about an eighth of a standard deviation
};

inline constexpr std::array kSignalCases{SignalCase{"thumbs", Signal::Thumbs, 1.1},
                                         SignalCase{"retries", Signal::Retries, 0.83},
                                         SignalCase{"return visits", Signal::ReturnVisits, 1.2},
                                         SignalCase{"complaints", Signal::Complaints, 0.75},
                                         SignalCase{"lengths", Signal::Lengths, 1.17},
                                         SignalCase{"costs", Signal::Costs, 0.85}};

}  // namespace paddock::simulation
