#include "domain/stats/percentiles.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace paddock::stats {

double quantile(std::span<const double> sorted, double q) {
  const double position = q * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

std::optional<Summary> summarize(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  Summary summary{.count = static_cast<int>(values.size())};
  summary.mean = std::accumulate(values.begin(), values.end(), 0.0) / summary.count;
  for (const int percent : kReportedPercentiles) {
    summary.percentiles[percent] = quantile(values, percent / 100.0);
  }
  return summary;
}

}  // namespace paddock::stats
