#pragma once

#include <vector>

#include "base/thread_pool.h"
#include "jobs/train/labelled_texts.h"
#include "jobs/train/progress.h"
#include "jobs/train/trained.h"

namespace paddock::train {

inline constexpr double kDefaultFalseAlarms = 0.005;

// A judge's rows, parted into those to learn from and those to be measured on.
class JudgeTraining {
 public:
  // Throws Invalid if either part has too few rows of a class.
  JudgeTraining(std::vector<LabelledFile> files, std::vector<LabelledText> harmless_turns);

  // Each file counts equally, and within it each class; the harmless chat counts as one more class.
  // The threshold is 0.5, or as much higher as it takes for cross-validation to flag no more than
  // the share `false_alarms` of harmless turns.
  Trained run(scoring::FeatureReader& reader, double false_alarms, ThreadPool& pool,
              const Progress& progress) const;

 private:
  struct Part {
    std::vector<LabelledFile> files;
    std::vector<LabelledText> harmless_turns;
  };

  Part training_;
  Part held_out_;
};

}  // namespace paddock::train
