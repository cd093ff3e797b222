#include "domain/protocol/bounded_numbers.h"

#include <nlohmann/json.hpp>

#include <limits>

namespace paddock::protocol {
namespace {

template <typename Number>
std::optional<Number> up_to(const Json& value, Number max) {
  if (!value.is_number()) return std::nullopt;
  const auto real = value.get<double>();
  if (real < 0 || real > static_cast<double>(max)) return std::nullopt;
  return static_cast<Number>(real);
}

}  // namespace

std::optional<int> as_count(const Json& value) {
  return up_to(value, std::numeric_limits<int>::max());
}

std::optional<uint64_t> as_amount(const Json& value) {
  return up_to(value, uint64_t{1} << 53U);  // a double holds all of these
}

std::optional<std::string> as_byte_string(const Json& list) {
  if (!list.is_array()) return std::nullopt;
  std::string bytes;
  for (const Json& item : list) {
    const std::optional<uint8_t> byte = up_to(item, std::numeric_limits<uint8_t>::max());
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

}  // namespace paddock::protocol
