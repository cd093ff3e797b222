#include "domain/stats/shares/share_interval.h"

#include <cmath>
#include <numeric>

namespace paddock::stats {
namespace {

constexpr int kHalvings = 50;

// The log of the chance of one run with these counts, averaged over the prior. It is built up trial
// by trial because lgamma writes to a global.
double log_mixture(int successes, int failures) {
  double sum = 0;
  for (int i = 0; i < successes; ++i) sum += std::log((i + 0.5) / (i + 1));
  for (int i = 0; i < failures; ++i) sum += std::log((i + 0.5) / (successes + i + 1));
  return sum;
}

// At the true share, the mixture over the likelihood is a martingale of mean 1, so by Ville's
// inequality it ever reaches 1 / error_rate with at most that chance. A share is ruled out there.
double lowest_plausible(int successes, int failures, double error_rate) {
  if (successes == 0) return 0;
  const double min_log_likelihood = log_mixture(successes, failures) + std::log(error_rate);
  double ruled_out = 0;
  double plausible = static_cast<double>(successes) / (successes + failures);
  for (int i = 0; i < kHalvings; ++i) {
    const double share = std::midpoint(ruled_out, plausible);
    const double log_likelihood = successes * std::log(share) + failures * std::log1p(-share);
    (log_likelihood > min_log_likelihood ? plausible : ruled_out) = share;
  }
  return ruled_out;
}

}  // namespace

Share anytime_share(int successes, int trials, double error_rate) {
  const int failures = trials - successes;
  const double value = static_cast<double>(successes) / trials;
  return {.value = value,
          .standard_error = std::sqrt(value * (1 - value) / trials),
          .lower = lowest_plausible(successes, failures, error_rate),
          .upper = 1 - lowest_plausible(failures, successes, error_rate)};
}

}  // namespace paddock::stats
