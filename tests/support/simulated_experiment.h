#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>

#include "domain/stats/ab_test.h"

// An A/B test with made-up users, looked at after every one of them.
namespace paddock::simulation {

enum class Metric {
  Thumbs,     // up 60% of the time
  RareEvent,  // 2% of users
  Length,     // log-normal, so that a few users have 100 times the median
};

struct Trial {
  Metric metric = Metric::Thumbs;
  double treated_share = 0.5;
  double lift = 1;  // the treatment's mean over the control's
  int max_users = 20'000;
};

// After how many users the first verdict came, if one did.
inline std::optional<int> users_until_verdict(const Trial& trial, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<> uniform;
  std::lognormal_distribution<> length(1, 1.5);
  std::array<stats::Sample, 2> arms;
  for (int users = 1; users <= trial.max_users; ++users) {
    const bool is_treated = uniform(random) < trial.treated_share;
    const double lift = is_treated ? trial.lift : 1;
    const double rate = trial.metric == Metric::Thumbs ? 0.6 : 0.02;
    arms[is_treated ? 1 : 0].add(trial.metric == Metric::Length  ? lift * length(random)
                                 : uniform(random) < lift * rate ? 1
                                                                 : 0);
    const auto effect = stats::measure_effect(arms[0], arms[1]);
    if (effect && (effect->lo95 > 0 || effect->hi95 < 0)) return users;
  }
  return std::nullopt;
}

}  // namespace paddock::simulation
