#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/json/field_reader.h"

namespace paddock::protocol {

// A figure that was measured on n rows, with its 95% interval.
struct Estimate {
  double value = 0;
  double lo95 = 0;
  double hi95 = 0;
  int64_t n = 0;

  bool operator==(const Estimate&) const = default;
};

// {"value", "lo95", "hi95", "n"}, or null.
Json to_json(const std::optional<Estimate>& estimate);

std::optional<Estimate> read_estimate(FieldReader& fields, std::string_view name);

}  // namespace paddock::protocol
