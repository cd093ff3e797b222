#pragma once

#include <optional>
#include <span>

// Latency against the number of closed-loop clients, each of which sends its next request as soon
// as the last is answered. Times are in seconds. A curve's levels are in rising order of clients.
namespace paddock::stats {

struct LoadLevel {
  int clients = 0;
  int requests = 0;
  double mean = 0;
  double p50 = 0;
  double p90 = 0;

  // Half the width of the mean's 95% interval. Absent with fewer than two requests a client.
  std::optional<double> margin;

  // Replies a second, by Little's law.
  double throughput() const { return clients / mean; }
};

// `latencies` are in the order in which the requests ended, and there is at least one.
LoadLevel summarize_level(int clients, std::span<const double> latencies);

// Replies a second at the load that makes the mean latency equal a target.
struct Capacity {
  double clients = 0;
  double throughput = 0;
  std::optional<double> margin;  // of the throughput, as in LoadLevel
};

// Interpolates between the first two neighbours that enclose the target. Nothing if none do.
std::optional<Capacity> capacity_at(std::span<const LoadLevel> curve, double target);

// The load to try after the heaviest, on the way up to the target. `curve` must not be empty.
int heavier_load(std::span<const LoadLevel> curve, double target);

// A load between the two levels that enclose the target. Nothing if they are close enough already,
// or if there are none.
std::optional<int> closer_load(std::span<const LoadLevel> curve, double target);

}  // namespace paddock::stats
