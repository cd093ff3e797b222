#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace paddock {

// The names under which an enum's values are stored and shown, in the order of its declaration.
template <typename Enum, size_t Count>
struct EnumNames {
  std::array<std::string_view, Count> names;

  constexpr std::string_view of(Enum value) const { return names.at(static_cast<size_t>(value)); }

  constexpr std::optional<Enum> parse(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) return std::nullopt;
    return static_cast<Enum>(found - names.begin());
  }
};

template <typename Enum, typename... Names>
constexpr EnumNames<Enum, sizeof...(Names)> enum_names(Names... names) {
  return {{names...}};
}

}  // namespace paddock
