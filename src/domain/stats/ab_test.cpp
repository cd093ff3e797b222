#include "domain/stats/ab_test.h"

#include <algorithm>
#include <cmath>

namespace paddock::stats {
namespace {

// The size of effect, in standard deviations, that the test finds soonest.
constexpr double kExpectedEffect = 0.2;

// How many users' worth of belief the split check has that a broken split is still near the plan.
constexpr double kSplitConcentration = 100;

double variance(const Sample& sample) {
  const double spread = sample.sum_of_squares - sample.sum * sample.mean();
  const bool is_rounding = spread <= 1e-11 * sample.sum_of_squares;
  return is_rounding ? 0 : spread / (sample.count - 1);
}

// Stirling's series, since std::lgamma writes to a global.
double log_gamma(double value) {
  constexpr double kHalfLogTwoPi = 0.9189385332046727;
  if (value < 10) return log_gamma(value + 1) - std::log(value);
  return (value - 0.5) * std::log(value) - value + kHalfLogTwoPi + 1 / (12 * value);
}

}  // namespace

void Sample::add(double value, int64_t users) {
  count += users;
  sum += value * users;
  sum_of_squares += value * value * users;
}

Sample& Sample::operator+=(const Sample& other) {
  count += other.count;
  sum += other.sum;
  sum_of_squares += other.sum_of_squares;
  return *this;
}

Sample Sample::moved_toward(double target, double share) const {
  const double scale = 1 - share;
  const double shift = share * target;
  return {count, scale * sum + shift * count,
          scale * scale * sum_of_squares + 2 * scale * shift * sum + shift * shift * count};
}

// A sequential probability ratio test whose alternative is a normal mixture of effects.
std::optional<Effect> measure_effect(const Sample& control, const Sample& treatment,
                                     int comparisons) {
  if (std::min(control.count, treatment.count) < kMinUsers) return std::nullopt;
  const double pooled = variance({control.count + treatment.count, control.sum + treatment.sum,
                                  control.sum_of_squares + treatment.sum_of_squares});
  if (pooled == 0) return std::nullopt;

  // With a skewed metric, a small arm that has met no large value yet has both a low mean and a
  // low variance of its own. The pooled variance is not fooled by that, nor Welch's by an outlier.
  const double rarity = 1.0 / control.count + 1.0 / treatment.count;
  const double welch = variance(control) / control.count + variance(treatment) / treatment.count;
  const double error_squared = std::max(welch, pooled * rarity);

  const double difference = treatment.mean() - control.mean();
  const double information = kExpectedEffect * kExpectedEffect / rarity;
  const double slope = information / (1 + information) / error_squared / 2;
  const double toll = std::log1p(information) / 2 + std::log(comparisons);
  const double radius = std::sqrt((toll - std::log(kFalseVerdictRate)) / slope);
  return Effect{.difference = difference,
                .lo95 = difference - radius,
                .hi95 = difference + radius,
                .standardized = difference / std::sqrt(pooled),
                .p_value = std::min(1.0, std::exp(toll - slope * difference * difference))};
}

// The likelihood of the planned shares, over that of shares drawn from a Dirichlet around them.
double split_p_value(std::span<const int64_t> users, std::span<const double> shares) {
  double log_ratio = 0;
  double all = 0;
  for (size_t arm = 0; arm < users.size(); ++arm) {
    const double belief = kSplitConcentration * shares[arm];
    const auto count = static_cast<double>(users[arm]);
    log_ratio += count * std::log(shares[arm]) - log_gamma(belief + count) + log_gamma(belief);
    all += count;
  }
  log_ratio += log_gamma(kSplitConcentration + all) - log_gamma(kSplitConcentration);
  return std::min(1.0, std::exp(log_ratio));
}

}  // namespace paddock::stats
