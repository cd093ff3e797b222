#pragma once

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.h"
#include "server/platform/settings/setting_table.h"

// Readers for the rows of the setting table. Each throws Invalid, saying what was expected.
namespace paddock::platform::setting_values {

using Value = const SettingValue&;
using Units = std::initializer_list<std::pair<std::string_view, double>>;

[[noreturn]] void expected(std::string_view what, Value value);

int whole(Value value, int min, int max = 1'000'000'000);
double real(Value value, double min, double max);
bool yes_or_no(Value value);
const std::string& text(Value value);
Seconds duration(Value value);
uint64_t size(Value value);

// A number above 0, times the worth of the unit after it.
double amount(Value value, Units units, double max, std::string_view what);

template <typename Choice>
Choice one_of(Value value, std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  for (const auto& [name, choice] : choices) {
    if (to_lower(value.items[0]) == name) return choice;
  }
  expected(fmt::format("one of {}", fmt::join(std::views::keys(choices), ", ")), value);
}

}  // namespace paddock::platform::setting_values
