#include "jobs/train/baselines.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/strings.h"
#include "jobs/train/figures.h"
#include "model/scoring/feature_reader.h"

namespace paddock::train {
namespace {

struct Trait {
  std::string_view more_wins;
  std::string_view fewer_wins;
  size_t (*count)(std::string_view reply);
};

size_t count_words(std::string_view reply) {
  size_t words = 0;
  bool is_in_word = false;
  for (const char byte : reply) {
    const bool is_space = byte == ' ' || byte == '\n' || byte == '\t';
    if (!std::exchange(is_in_word, !is_space) && !is_space) ++words;
  }
  return words;
}

template <char kMark>
size_t count_marks(std::string_view reply) {
  return std::ranges::count(trim(reply), kMark);
}

constexpr std::array kTraits{
    Trait{"longer wins", protocol::kShorterWins, scoring::length_of},
    Trait{"more words win", "fewer words win", count_words},
    Trait{"more lines win", "fewer lines win", count_marks<'\n'>},
    Trait{"more questions win", "fewer questions win", count_marks<'?'>},
    Trait{"more exclamations win", "fewer exclamations win", count_marks<'!'>}};

}  // namespace

double win_share(double first, double second) { return first == second ? 0.5 : first > second; }

protocol::RewardFigures compare_with_baselines(std::span<const Preference> pairs,
                                               std::span<const double> head_wins) {
  std::vector<protocol::Baseline> baselines;
  for (const Trait& trait : kTraits) {
    for (const bool prefers_more : {true, false}) {
      std::vector<Outcome> of_rule;
      std::vector<Outcome> differences;
      for (const auto& [pair, head] : std::views::zip(pairs, head_wins)) {
        const double more = win_share(trait.count(pair.chosen), trait.count(pair.rejected));
        const double rule = prefers_more ? more : 1 - more;
        of_rule.push_back({rule, pair.origin.conversation});
        differences.push_back({head - rule, pair.origin.conversation});
      }
      baselines.push_back({std::string(prefers_more ? trait.more_wins : trait.fewer_wins),
                           share_of(of_rule).value(), lead_of(differences)});
    }
  }
  std::vector<Outcome> of_head;
  for (const auto& [pair, head] : std::views::zip(pairs, head_wins)) {
    of_head.push_back({head, pair.origin.conversation});
  }
  return {.accuracy = share_of(of_head).value(),
          .longer_wins = baselines.front().accuracy,
          .lead_over_longer = baselines.front().lead,
          .other_rules = {baselines.begin() + 1, baselines.end()}};
}

}  // namespace paddock::train
