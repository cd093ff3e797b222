#pragma once

#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

namespace paddock::scoring {

// A reply to be scored, with what the model that wrote it can tell at no cost.
struct Sample {
  std::string text;
  std::optional<double> logprob;  // the mean over its tokens
  bool is_cut = false;            // by the token limit, and not trimmed since

  bool operator==(const Sample&) const = default;
};

inline std::vector<Sample> as_samples(std::span<const std::string> texts) {
  return {std::from_range,
          std::views::transform(texts, [](const std::string& text) { return Sample{text}; })};
}

inline std::vector<std::string> texts_of(std::span<const Sample> samples) {
  return {std::from_range, std::views::transform(samples, &Sample::text)};
}

}  // namespace paddock::scoring
