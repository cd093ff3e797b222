#include "domain/stats/load_curve.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "domain/stats/percentiles.h"
#include "domain/stats/student.h"

namespace paddock::stats {
namespace {

constexpr int kResolution = 20;  // loads within a twentieth of each other count as neighbours

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// Requests that are in flight together slow each other, so the unit is a wave of one a client.
std::optional<double> margin_of_mean(std::span<const double> latencies, size_t clients) {
  const size_t waves = latencies.size() / clients;
  if (waves < 2) return std::nullopt;
  const double mean = mean_of(latencies.first(waves * clients));
  double squares = 0;
  for (size_t wave = 0; wave < waves; ++wave) {
    squares += std::pow(mean_of(latencies.subspan(wave * clients, clients)) - mean, 2);
  }
  return t95(static_cast<double>(waves - 1)) *
         std::sqrt(squares / static_cast<double>(waves * (waves - 1)));
}

struct Segment {
  const LoadLevel& below;
  const LoadLevel& above;

  double clients_per_second() const {
    return (above.clients - below.clients) / (above.mean - below.mean);
  }
  double clients_at(double latency) const {
    return below.clients + (latency - below.mean) * clients_per_second();
  }
};

std::optional<Segment> segment_around(std::span<const LoadLevel> curve, double target) {
  const auto below = std::ranges::adjacent_find(curve, [&](const auto& left, const auto& right) {
    return left.mean <= target && target <= right.mean && left.mean < right.mean;
  });
  if (below == curve.end()) return std::nullopt;
  return Segment{*below, *std::next(below)};
}

int min_step(const LoadLevel& from) { return std::max(from.clients / kResolution, 1); }

}  // namespace

LoadLevel summarize_level(int clients, std::span<const double> latencies) {
  const Summary summary = summarize({latencies.begin(), latencies.end()}).value();
  return {.clients = clients,
          .requests = summary.count,
          .mean = summary.mean,
          .p50 = summary.percentiles.at(50),
          .p90 = summary.percentiles.at(90),
          .margin = margin_of_mean(latencies, clients)};
}

std::optional<Capacity> capacity_at(std::span<const LoadLevel> curve, double target) {
  const std::optional<Segment> segment = segment_around(curve, target);
  if (!segment) return std::nullopt;
  const auto& [below, above] = *segment;
  const double clients = segment->clients_at(target);
  Capacity capacity{.clients = clients, .throughput = clients / target};
  if (below.margin && above.margin) {
    const double weight = (target - below.mean) / (above.mean - below.mean);
    const double latency_margin = std::hypot((1 - weight) * *below.margin, weight * *above.margin);
    capacity.margin = latency_margin * segment->clients_per_second() / target;
  }
  return capacity;
}

int heavier_load(std::span<const LoadLevel> curve, double target) {
  const LoadLevel& last = curve.back();
  // Latency grows at most in proportion to the load, so this overshoots twofold at worst.
  double load = last.clients * std::clamp(target / last.mean, 2.0, 4.0);
  if (curve.size() > 1 && curve[curve.size() - 2].mean < last.mean) {
    load = std::min(load, std::ceil(Segment{curve[curve.size() - 2], last}.clients_at(target)));
  }
  return std::max(static_cast<int>(load), last.clients + min_step(last));
}

std::optional<int> closer_load(std::span<const LoadLevel> curve, double target) {
  const std::optional<Segment> segment = segment_around(curve, target);
  if (!segment) return std::nullopt;
  const int step = min_step(segment->below);
  const int min = segment->below.clients + step;
  if (min >= segment->above.clients) return std::nullopt;
  const int max = std::max(segment->above.clients - step, min);
  return std::clamp(static_cast<int>(std::lround(segment->clients_at(target))), min, max);
}

}  // namespace paddock::stats
