#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace paddock::stats {

inline constexpr std::array kReportedPercentiles{5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99};

// The value at position q (n - 1) of `sorted`, by linear interpolation between its neighbours.
// `sorted` must not be empty, and q is from 0 to 1.
double quantile(std::span<const double> sorted, double q);

struct Summary {
  int count = 0;
  double mean = 0;
  std::map<int, double> percentiles;  // one for each of kReportedPercentiles

  bool operator==(const Summary&) const = default;
};

// Nothing for no values.
std::optional<Summary> summarize(std::vector<double> values);

}  // namespace paddock::stats
