#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/json/json.h"

// The leaderboard's pictures, from its rows.
namespace paddock::web {

// Gives each rated row a `bar` {low, rating, high} on one scale, and returns its {least, most}:
// null if no row is rated.
Json add_interval_bars(Json& rows);

// What a higher rating is traded against.
struct Price {
  std::string_view field;
  std::string_view title;
  bool is_better_high;
};

inline constexpr Price kThroughput{"throughput_3p7s",
                                   "Replies a second, at a mean latency of 3.7 s", true};
inline constexpr Price kCost{"cost_per_1000_replies", "Cost of 1,000 replies", false};

// Rating against the price. The frontier is the rows that no other beats at both.
Json frontier_chart(std::span<const Json> rows, const Price& price);

// The reply of /leaderboard/matrix as rows of cells, each with a `heat` from 0 to 6.
Json heat_map(const Json& matrix);

}  // namespace paddock::web
