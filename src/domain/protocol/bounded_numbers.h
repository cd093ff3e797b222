#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json/json.h"

// Whole numbers in what another process wrote. The library's own conversions wrap around, or worse.
namespace paddock::protocol {

// Each gives nothing for a value of another type, below 0 or too large.
std::optional<int> as_count(const Json& value);
std::optional<uint64_t> as_amount(const Json& value);
std::optional<std::string> as_byte_string(const Json& list);

}  // namespace paddock::protocol
