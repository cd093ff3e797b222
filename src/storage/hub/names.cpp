#include "storage/hub/names.h"

#include <algorithm>
#include <cctype>

#include "base/strings.h"

namespace paddock::hub {

bool is_hash(std::string_view text) {
  return (text.size() == kSha1Digits || text.size() == kSha256Digits) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// The hub's own rule, which also keeps "--" free to stand for the slash in the cache.
bool is_repo_name(std::string_view name) {
  constexpr size_t kMaxLength = 96;
  const auto is_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  const auto is_allowed = [&](char letter) {
    return is_word(letter) || letter == '-' || letter == '.';
  };
  return !name.empty() && name.size() <= kMaxLength && std::ranges::all_of(name, is_allowed) &&
         is_word(name.front()) && is_word(name.back()) && !name.contains("--") &&
         !name.contains("..");
}

bool is_relative_name(std::string_view name) {
  const auto is_bad_part = [](std::string_view part) {
    return part.empty() || part == "." || part == "..";
  };
  const auto is_bad_letter = [](unsigned char letter) { return letter < ' ' || letter == '\\'; };
  return !name.empty() && std::ranges::none_of(split(name, '/'), is_bad_part) &&
         std::ranges::none_of(name, is_bad_letter);
}

}  // namespace paddock::hub
