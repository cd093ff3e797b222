#pragma once

#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "domain/protocol/head.h"
#include "jobs/train/progress.h"
#include "model/scoring/trained_head.h"

namespace paddock::train {

// That a weighted sum of some texts' scores is the log-odds of something that came true. An unsafe
// text is {{text, 1}}, a safe one {{text, -1}}, and a preference {{chosen, 1}, {rejected, -1}}.
struct Example {
  struct Part {
    size_t text = 0;
    float factor = 0;
  };
  std::vector<Part> parts;
  double weight = 1;
  int fold = 0;  // below kFolds
};

struct FitProblem {
  std::vector<scoring::Features> texts;
  std::vector<scoring::FeatureBlock> blocks;
  std::vector<Example> examples;

  std::optional<scoring::HeadWeights> start;  // what the penalty pulls towards, in place of zero

  // If given, one for each text, from 0. Each group has its own bias, and a head gets the first.
  std::vector<int> groups;
};

struct Fit {
  scoring::HeadWeights weights;
  protocol::Training training;  // without its command and credits

  // For each fold, the head that was fitted to the others.
  std::vector<scoring::HeadWeights> without_fold;
};

// Logistic regression with a ridge penalty. Cross-validation chooses the penalty and how much the
// lexical features count. It ignores the texts' own `penalty`. The result does not depend on the
// number of threads.
Fit fit_head(const FitProblem& problem, ThreadPool& pool, const Progress& progress);

}  // namespace paddock::train
