#pragma once

#include <cstddef>
#include <string_view>

// What the hub's answers must look like before they become part of a path.
namespace paddock::hub {

inline constexpr size_t kSha1Digits = 40;
inline constexpr size_t kSha256Digits = 64;

// A SHA-1 or a SHA-256, in lower case.
bool is_hash(std::string_view text);

// Either half of "org/name".
bool is_repo_name(std::string_view name);

// Whether a name with "/" between its folders stays inside the folder that it is joined to.
bool is_relative_name(std::string_view name);

}  // namespace paddock::hub
