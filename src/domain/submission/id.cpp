#include "domain/submission/id.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/crypto/hash.h"
#include "base/strings.h"

namespace paddock::submission {
namespace {

constexpr size_t kMaxId = 32;
constexpr std::string_view kBlendPrefix = "blend_";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The SHA-256, read as one big-endian number, modulo 100000.
int short_hash(std::string_view repo) {
  int remainder = 0;
  for (const char digit : sha256(repo)) {
    remainder = (remainder * 16 + (is_digit(digit) ? digit - '0' : digit - 'a' + 10)) % 100'000;
  }
  return remainder;
}

}  // namespace

std::string slug_of(std::string_view repo) {
  std::string slug = to_lower(repo);
  std::ranges::replace_if(
      slug, [](char letter) { return !is_digit(letter) && (letter < 'a' || letter > 'z'); }, '-');
  // A command line would take a leading dash for a flag.
  slug.erase(0, slug.find_first_not_of('-'));
  return slug.empty() ? "model" : slug;
}

std::string make_id(std::string_view repo, int version) {
  const std::string slug = slug_of(repo);
  if (std::string id = fmt::format("{}_v{}", slug, version); id.size() <= kMaxId) return id;
  const std::string ending = fmt::format("_{}_v{}", short_hash(repo), version);
  return slug.substr(0, kMaxId - ending.size()) + ending;
}

std::string make_blend_id(Time now) {
  std::random_device random;
  std::string letters(5, ' ');
  for (char& letter : letters) letter = static_cast<char>('a' + random() % 26);
  return fmt::format("{}{}_{}", kBlendPrefix, letters, format_date(now));
}

bool looks_like_id(std::string_view name) {
  if (name.starts_with(kBlendPrefix)) return true;
  const size_t mark = name.rfind("_v");
  return mark != std::string_view::npos && mark + 2 < name.size() &&
         std::ranges::all_of(name.substr(mark + 2), is_digit);
}

}  // namespace paddock::submission
