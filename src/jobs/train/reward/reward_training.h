#pragma once

#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "jobs/train/progress.h"
#include "jobs/train/reward/rated_replies.h"
#include "jobs/train/trained.h"
#include "model/scoring/logprob_reader.h"

namespace paddock::train {

using RatedFile = std::vector<RatedReplies>;

struct RewardOptions {
  // The built-in ranker's weights. The fit leaves them only as far as the rows give it reason to.
  std::optional<scoring::HeadWeights> start;

  // Otherwise only the weights of `start` that need no backbone count, and it is no baseline.
  bool start_has_same_backbone = false;

  bool learns_wording = true;                   // which topics and words are liked
  scoring::LogprobReader* generator = nullptr;  // without one, `logprob` keeps its weight
};

// Rated replies, parted by conversation into those to learn from and those to be measured on.
class RewardTraining {
 public:
  // Leaves out rows that prefer nothing. Throws Invalid if either part has too few conversations.
  explicit RewardTraining(std::vector<RatedFile> files);

  // Pairs of equal replies, rows of equal ratings, and a file's lone replies if all are rated
  // alike.
  size_t rows_left_out() const { return rows_left_out_; }

  // Fits a Bradley-Terry model: the chance that a reply is chosen is the sigmoid of its lead. A
  // lone reply's lead is over the usual reply of its file.
  Trained run(scoring::FeatureReader& reader, const RewardOptions& options, ThreadPool& pool,
              const Progress& progress) const;

  struct Row : RatedReplies {
    int file = 0;
    double weight = 1;  // of a lone reply: negative if it is rated below its file's mean

    bool is_lone() const { return replies.size() == 1; }
  };

 private:
  size_t rows_left_out_ = 0;
  std::vector<Row> training_;
  std::vector<Row> held_out_;
};

}  // namespace paddock::train
