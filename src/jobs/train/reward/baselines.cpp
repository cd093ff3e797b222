#include "jobs/train/reward/baselines.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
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

using Rule = std::function<double(const ScoredPair::Side&)>;  // the higher wins

double win_share(const ScoredPair& pair, const Rule& rule) {
  const double chosen = rule(pair.chosen);
  const double rejected = rule(pair.rejected);
  return chosen == rejected ? 0.5 : chosen > rejected;
}

protocol::Estimate accuracy_of(std::span<const ScoredPair> pairs, const Rule& rule) {
  std::vector<Outcome> wins;
  for (const ScoredPair& pair : pairs) wins.push_back({win_share(pair, rule), pair.conversation});
  return share_of(wins).value();
}

protocol::Baseline compare(std::span<const ScoredPair> pairs, std::string name, const Rule& rule) {
  std::vector<Outcome> leads;
  for (const ScoredPair& pair : pairs) {
    leads.push_back(
        {win_share(pair, &ScoredPair::Side::score) - win_share(pair, rule), pair.conversation});
  }
  return {std::move(name), accuracy_of(pairs, rule), lead_of(leads)};
}

}  // namespace

protocol::RewardFigures compare_with_baselines(std::span<const ScoredPair> pairs) {
  std::vector<protocol::Baseline> baselines;
  for (const Trait& trait : kTraits) {
    for (const double sign : {1, -1}) {
      baselines.push_back(compare(pairs, std::string(sign > 0 ? trait.more_wins : trait.fewer_wins),
                                  [&](const ScoredPair::Side& side) {
                                    return sign * static_cast<double>(trait.count(side.text));
                                  }));
    }
  }
  std::set<uint64_t> conversations;
  for (const ScoredPair& pair : pairs) conversations.insert(pair.conversation);
  return {.accuracy = accuracy_of(pairs, &ScoredPair::Side::score),
          .longer_wins = baselines.front().accuracy,
          .lead_over_longer = baselines.front().lead,
          .conversations = std::ssize(conversations),
          .other_rules = {baselines.begin() + 1, baselines.end()}};
}

protocol::Baseline compare_with_rival(std::span<const ScoredPair> pairs, std::string name) {
  return compare(pairs, std::move(name), &ScoredPair::Side::rival_score);
}

}  // namespace paddock::train
