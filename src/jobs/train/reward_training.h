#pragma once

#include <vector>

#include "base/thread_pool.h"
#include "jobs/train/preferences.h"
#include "jobs/train/progress.h"
#include "jobs/train/trained.h"

namespace paddock::train {

// Preferences, parted by conversation into those to learn from and those to be measured on.
class RewardTraining {
 public:
  // Leaves out pairs of equal replies. Throws Invalid if either part has too few conversations.
  explicit RewardTraining(std::vector<Preference> preferences);

  size_t equal_pairs() const { return equal_pairs_; }

  // Fits a Bradley-Terry model: the chance that a reply is chosen is the sigmoid of its lead.
  Trained run(scoring::FeatureReader& reader, ThreadPool& pool, const Progress& progress) const;

 private:
  size_t equal_pairs_;
  std::vector<Preference> training_;
  std::vector<Preference> held_out_;
};

}  // namespace paddock::train
