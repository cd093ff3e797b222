#pragma once

#include <span>

#include "domain/protocol/head.h"
#include "jobs/train/preferences.h"

namespace paddock::train {

// 1 if the first is higher, 0.5 for a draw, else 0.
double win_share(double first, double second);

// Sets a head against trivial rules, each in both directions: length in characters, words and
// lines, and the number of questions and of exclamations. `head_wins` has a win_share for each
// pair.
protocol::RewardFigures compare_with_baselines(std::span<const Preference> pairs,
                                               std::span<const double> head_wins);

}  // namespace paddock::train
