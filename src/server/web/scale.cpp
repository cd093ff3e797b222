#include "server/web/scale.h"

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "domain/facts/format.h"

namespace paddock::web {
namespace {

constexpr double kMaxSteps = 5;  // before the ends are rounded outwards
constexpr double kMinute = 60;
constexpr double kHour = 3600;
constexpr double kDay = 86400;

// The least of 1, 2 or 5 times a power of ten that is no less than `rough`.
double round_step(double rough) {
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= rough) return factor * power;
  }
  return 10 * power;
}

double round_time_step(double rough) {
  for (const double step : {kMinute, 2 * kMinute, 5 * kMinute, 15 * kMinute, 30 * kMinute, kHour,
                            3 * kHour, 6 * kHour, 12 * kHour}) {
    if (step >= rough) return step;
  }
  return kDay * round_step(std::max(rough / kDay, 1.0));
}

}  // namespace

double seconds_of(const std::string& timestamp) {
  std::tm time{};
  std::istringstream(timestamp) >> std::get_time(&time, "%Y-%m-%dT%H:%M:%S");
  return static_cast<double>(timegm(&time));
}

Scale::Scale(std::span<const double> values, Unit unit) : unit_(unit) {
  double min = values.empty() ? 0 : std::ranges::min(values);
  double max = values.empty() ? 1 : std::ranges::max(values);
  if (min == max) {
    const double margin = unit == Unit::Time ? kMinute : min == 0 ? 1 : std::abs(min) / 10;
    min -= margin;
    max += margin;
  }
  const double rough = (max - min) / kMaxSteps;
  step_ = unit == Unit::Time ? round_time_step(rough) : round_step(rough);
  min_ = std::floor(min / step_) * step_;
  max_ = std::ceil(max / step_) * step_;
}

double Scale::place(double value) const {
  return std::round(1e4 * (value - min_) / (max_ - min_)) / 100;
}

std::vector<Tick> Scale::ticks() const {
  std::vector<Tick> ticks;
  for (long step = std::lround(min_ / step_); step <= std::lround(max_ / step_); ++step) {
    const double value = static_cast<double>(step) * step_;
    ticks.push_back({value, label(value)});
  }
  return ticks;
}

std::string Scale::label(double value) const {
  if (unit_ == Unit::Time) {
    const std::chrono::sys_seconds time{std::chrono::seconds(std::llround(value))};
    if (std::fmod(value, kDay) == 0) return fmt::format("{:%b %d}", time);
    return fmt::format("{:%R}", time);
  }
  const int decimals = static_cast<int>(std::ceil(-std::log10(step_) - 1e-9));
  return decimals > 0 ? fmt::format("{:.{}f}", value, decimals) : facts::format_count(value);
}

}  // namespace paddock::web
