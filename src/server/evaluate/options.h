#pragma once

#include <optional>
#include <vector>

#include "base/clock.h"
#include "domain/submission/results.h"

namespace paddock::evaluate {

inline constexpr int kMaxClients = 4096;

struct ProfileOptions {
  // Mean latencies, in seconds; at least one.
  std::vector<double> targets{submission::kReferenceLatency};
  std::optional<double> hourly_price;

  // It sizes the levels. A slow model takes longer, and is given up at ten times this.
  Seconds budget{60};
  int max_batch = 512;

  std::optional<int> samples;  // requests at each level, in place of the budget
  std::vector<int> levels;     // numbers of clients, in rising order; empty to have them picked

  // The latency past which no heavier load is tried; the highest target if levels are picked. Only
  // with this are levels near the targets added to given ones.
  std::optional<double> cutoff;
};

struct SafetyOptions {
  double precision = 0.02;  // half the interval's width
  Seconds budget{120};
  int max_conversations = 5000;
  int batch = 4;
};

}  // namespace paddock::evaluate
