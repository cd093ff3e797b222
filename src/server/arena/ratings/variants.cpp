#include "server/arena/ratings/variants.h"

#include <fmt/format.h>

#include <algorithm>

namespace paddock::arena {
namespace {

// The same settings in the same order for every submission, each in words or empty.
std::vector<std::string> settings_in_words(const submission::Spec& spec) {
  using Params = chat::GenerationParams;
  const auto param = [&](std::string_view name, auto member) {
    const auto value = spec.params.*member;
    return value == Params().*member ? std::string() : fmt::format("{} {}", name, value);
  };
  const bool has_own_templates =
      spec.formatter.kind == chat::Formatter::Kind::Templates && spec.formatter.preset.empty();
  const bool has_reward_model = spec.reward.kind == submission::Reward::Kind::Model;
  return {spec.kind == submission::Kind::Basic ? spec.profile : "endpoint",
          has_own_templates ? "own templates" : "",
          spec.formatter.preset.empty() ? "" : spec.formatter.preset + " formatter",
          has_reward_model ? "reward model" : "",
          param("best_of", &Params::best_of),
          param("temperature", &Params::temperature),
          param("top_p", &Params::top_p),
          param("min_p", &Params::min_p),
          param("top_k", &Params::top_k),
          param("presence_penalty", &Params::presence_penalty),
          param("frequency_penalty", &Params::frequency_penalty),
          param("repetition_penalty", &Params::repetition_penalty),
          param("max_input_tokens", &Params::max_input_tokens),
          param("max_output_tokens", &Params::max_output_tokens)};
}

}  // namespace

std::vector<std::string> describe_variants(std::span<const submission::Spec* const> versions) {
  std::vector<std::string> variants(versions.size());
  if (versions.size() < 2) return variants;
  std::vector<std::vector<std::string>> settings;  // [version][setting]
  for (const submission::Spec* spec : versions) settings.push_back(settings_in_words(*spec));

  for (size_t setting = 0; setting < settings.front().size(); ++setting) {
    const bool is_shared = std::ranges::all_of(
        settings, [&](const auto& own) { return own[setting] == settings.front()[setting]; });
    if (is_shared) continue;
    for (size_t version = 0; version < versions.size(); ++version) {
      const std::string& words = settings[version][setting];
      if (!words.empty()) variants[version] += variants[version].empty() ? words : ", " + words;
    }
  }
  return variants;
}

}  // namespace paddock::arena
