#pragma once

namespace paddock::stats {

// How often something succeeded in independent trials.
struct Share {
  double value = 0;
  double standard_error = 0;  // sqrt(p (1 - p) / n)

  // With a chance of 95%, the true share lies between these after every trial at once, so they
  // hold however the moment of stopping was chosen.
  double lower = 0;
  double upper = 1;

  bool operator==(const Share&) const = default;
};

// Robbins's confidence sequence, with Jeffreys's prior as the mixture. `trials` must be above 0.
// With a lower `error_rate` the bounds hold with more than 95%.
Share anytime_share(int successes, int trials, double error_rate = 0.05);

}  // namespace paddock::stats
