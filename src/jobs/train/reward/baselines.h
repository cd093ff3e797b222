#pragma once

#include <span>
#include <string>
#include <string_view>

#include "domain/protocol/head.h"

namespace paddock::train {

// Two replies of which somebody preferred the first, with what a ranker and a rival made of them.
struct ScoredPair {
  struct Side {
    std::string_view text;
    double score = 0;
    double rival_score = 0;
  };
  Side chosen;
  Side rejected;
  uint64_t conversation = 0;
};

// Sets a ranker against trivial rules, each in both directions: length in characters, words and
// lines, and the number of questions and of exclamations. A draw counts half. Takes a pair or more.
protocol::RewardFigures compare_with_baselines(std::span<const ScoredPair> pairs);

// Sets it against the rival, under that name.
protocol::Baseline compare_with_rival(std::span<const ScoredPair> pairs, std::string name);

}  // namespace paddock::train
