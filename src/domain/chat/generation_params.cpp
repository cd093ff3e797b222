#include "domain/chat/generation_params.h"

#include <algorithm>
#include <cmath>

namespace paddock::chat {

void validate(const GenerationParams& params, Problems& problems, std::string_view path) {
  const auto complain = [&](std::string_view name, std::string_view complaint) {
    problems.add(fmt::format("{}{}", path, name), complaint);
  };
  const auto expect = [&](std::string_view name, double value, bool holds, std::string_view range) {
    if (holds && std::isfinite(value)) return;
    complain(name, fmt::format("must be {}, not {}", range, value));
  };
  const auto between = [&](std::string_view name, double value, int min, int max) {
    expect(name, value, value >= min && value <= max, fmt::format("from {} to {}", min, max));
  };

  expect("temperature", params.temperature, params.temperature >= 0, "0 or more");
  expect("top_p", params.top_p, params.top_p > 0 && params.top_p <= 1, "above 0 and at most 1");
  between("min_p", params.min_p, 0, 1);
  expect("top_k", params.top_k, params.top_k >= 0, "0 (off) or more");
  between("presence_penalty", params.presence_penalty, -2, 2);
  between("frequency_penalty", params.frequency_penalty, -2, 2);
  expect("repetition_penalty", params.repetition_penalty, params.repetition_penalty > 0,
         "above 0 (1 is off)");
  between("max_input_tokens", params.max_input_tokens, 1, kMaxTokens);
  between("max_output_tokens", params.max_output_tokens, 1, kMaxTokens);
  between("best_of", params.best_of, 1, kMaxCandidates);

  if (!params.stopping_words) return;
  const std::vector<std::string>& words = *params.stopping_words;
  if (words.size() > kMaxStoppingWords) {
    complain("stopping_words",
             fmt::format("may have at most {} words, not {}", kMaxStoppingWords, words.size()));
  }
  if (std::ranges::any_of(words, &std::string::empty)) {
    complain("stopping_words", "has an empty word, which would end every reply at once; remove it");
  }
  if (std::ranges::any_of(words, [](auto& word) { return word.size() > kMaxStoppingWord; })) {
    complain("stopping_words",
             fmt::format("has a word of more than {} bytes; shorten it", kMaxStoppingWord));
  }
}

}  // namespace paddock::chat
