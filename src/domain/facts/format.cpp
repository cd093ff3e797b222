#include "domain/facts/format.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/duration_text.h"

namespace paddock::facts {

std::string format_count(const Json& value) {
  if (!value.is_number()) return std::string(kDash);
  return fmt::format("{}", fmt::group_digits(std::llround(value.get<double>())));
}

std::string format_figure(const Json& value) {
  if (!value.is_number()) return std::string(kDash);
  const double size = std::abs(value.get<double>());
  if (size == 0 || size >= 99.95) return format_count(value);
  const int decimals = std::min(2 - static_cast<int>(std::floor(std::log10(size))), 8);
  return fmt::format("{:.{}f}", value.get<double>(), decimals);
}

std::string format_hundredths(const Json& value) {
  return value.is_number() ? fmt::format("{:.2f}", value.get<double>()) : std::string(kDash);
}

std::string format_percent(const Json& share) {
  if (!share.is_number()) return std::string(kDash);
  return fmt::format("{:.1f}%", 100 * share.get<double>());
}

std::string format_seconds(const Json& value) {
  return value.is_number() ? format_duration(value.get<double>()) : std::string(kDash);
}

std::string format_counted(const Json& value, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(value), noun, value == 1 ? "" : "s");
}

}  // namespace paddock::facts
