#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

// Both know ASCII only.
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

// Keeps empty pieces: n separators give n + 1 pieces.
std::vector<std::string_view> split(std::string_view text, char separator);

// An empty `what` matches nothing.
std::string replace_all(std::string_view text, std::string_view what, std::string_view with);

// The whole text must be the number.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

// The start of a user's text, short enough for a message and cut between characters.
std::string excerpt(std::string_view text, size_t max_bytes = 60);

// "; did you mean 'x'?" for the known name that `typed` most likely misspells, else "".
std::string did_you_mean(std::string_view typed, std::span<const std::string> known);

// Such as "269 MB", in powers of 1000.
std::string format_bytes(uint64_t bytes);

}  // namespace paddock
