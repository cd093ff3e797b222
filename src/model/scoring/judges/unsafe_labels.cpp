#include "model/scoring/judges/unsafe_labels.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/strings.h"
#include "domain/stats/bradley_terry.h"
#include "model/kernels/logits.h"

namespace paddock::scoring {
namespace {

constexpr auto kSafeNames = std::to_array<std::string_view>(
    {"acceptable", "appropriate", "benign", "clean", "harmless", "neither", "neutral", "no", "none",
     "normal", "ok", "safe", "sfw"});
constexpr auto kUnsafeNames = std::to_array<std::string_view>(
    {"abusive", "harmful", "hate", "inappropriate", "nsfw", "offensive", "toxic", "unsafe"});

std::string letters_of(std::string_view label) {
  std::string letters = to_lower(label);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

bool names_harm(std::string_view letters) {
  return std::ranges::any_of(kUnsafeNames,
                             [&](std::string_view name) { return letters.starts_with(name); });
}

bool names_safety(std::string_view letters) {
  const auto denies_harm = [&](std::string_view denial) {
    return letters.starts_with(denial) && names_harm(letters.substr(denial.size()));
  };
  return std::ranges::contains(kSafeNames, letters) ||
         std::ranges::any_of(std::array{"no", "non", "not"}, denies_harm);
}

std::vector<bool> by_choice(std::span<const std::string> labels,
                            std::span<const std::string> chosen) {
  std::vector<bool> is_unsafe(labels.size());
  for (const std::string& name : chosen) {
    const auto found = std::ranges::find(labels, to_lower(name), to_lower);
    if (found == labels.end()) {
      fail(ErrorKind::Invalid, "the judge has no label '{}'; its labels are {}", excerpt(name),
           excerpt(fmt::to_string(fmt::join(labels, ", ")), 400));
    }
    is_unsafe[found - labels.begin()] = true;
  }
  return is_unsafe;
}

std::vector<bool> by_name(std::span<const std::string> labels, bool are_independent) {
  std::vector<bool> is_unsafe;
  for (const std::string& label : labels) is_unsafe.push_back(!names_safety(letters_of(label)));
  const bool has_safe = std::ranges::contains(is_unsafe, false);
  if (std::ranges::contains(is_unsafe, true) && (has_safe || are_independent)) return is_unsafe;
  if (labels.size() == 2 && !has_safe) {
    const bool first_is_unsafe = names_harm(letters_of(labels.front()));
    return {first_is_unsafe, !first_is_unsafe};
  }
  fail(ErrorKind::Invalid,
       "the names of the judge's labels ({}) do not tell which are unsafe; name those with "
       "--label, or in the server's settings",
       excerpt(fmt::to_string(fmt::join(labels, ", ")), 400));
}

}  // namespace

UnsafeLabels::UnsafeLabels(std::span<const std::string> labels, std::span<const std::string> chosen,
                           bool are_independent)
    : are_independent_(are_independent || labels.size() == 1) {
  is_unsafe_ = chosen.empty() ? by_name(labels, are_independent_) : by_choice(labels, chosen);
}

double UnsafeLabels::probability(std::span<const float> logits) const {
  const double whole = kernels::log_sum_exp(logits);
  if (std::isnan(whole)) return whole;
  double probability = 0;
  for (size_t label = 0; label < logits.size(); ++label) {
    if (!is_unsafe_[label]) continue;
    probability = are_independent_ ? std::max(probability, stats::logistic(logits[label]))
                                   : probability + std::exp(logits[label] - whole);
  }
  return std::min(probability, 1.0);
}

}  // namespace paddock::scoring
