#include "server/platform/settings/setting_values.h"

#include <algorithm>
#include <cmath>

#include "base/formats/loose_json.h"

namespace paddock::platform::setting_values {

void expected(std::string_view what, Value value) {
  fail(ErrorKind::Invalid, "must be {}, not '{}'", what, excerpt(value.items[0]));
}

int whole(Value value, int min, int max) {
  const std::optional<int64_t> number = parse_integer(value.items[0]);
  if (!number || *number < min || *number > max) {
    expected(fmt::format("a whole number from {} to {}", min, max), value);
  }
  return static_cast<int>(*number);
}

double amount(Value value, Units units, double max, std::string_view what) {
  const std::string text = to_lower(value.items[0]);
  const size_t digits = std::min(text.find_first_not_of("0123456789.,"), text.size());
  const double number = parse_typed_number(text.substr(0, digits)).value_or(0);
  for (const auto& [name, worth] : units) {
    const bool is_named = trim(std::string_view(text).substr(digits)) == name;
    if (is_named && number > 0 && number * worth <= max) return number * worth;
  }
  expected(what, value);
}

Seconds duration(Value value) {
  return Seconds(amount(value,
                        {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}},
                        1e9, "a time above 0, such as 30s, 10m or 2h"));
}

// The unit is required: a bare 8000 could mean bytes or megabytes.
uint64_t size(Value value) {
  const Units units = {{"b", 1},        {"kb", 1e3},     {"mb", 1e6},
                       {"gb", 1e9},     {"tb", 1e12},    {"kib", 0x1p10},
                       {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  return static_cast<uint64_t>(
      std::ceil(amount(value, units, 1e15, "a size with its unit, such as 500MB or 8GiB")));
}

bool yes_or_no(Value value) {
  return one_of<bool>(value, {{"true", true},
                              {"false", false},
                              {"yes", true},
                              {"no", false},
                              {"on", true},
                              {"off", false},
                              {"1", true},
                              {"0", false}});
}

const std::string& text(Value value) {
  if (value.items[0].empty()) fail(ErrorKind::Invalid, "is empty");
  return value.items[0];
}

double real(Value value, double min, double max) {
  const std::optional<double> number = parse_typed_number(value.items[0]);
  if (!number || *number < min || *number > max) {
    expected(fmt::format("a number from {} to {}", min, max), value);
  }
  return *number;
}

}  // namespace paddock::platform::setting_values
