#pragma once

#include <memory>
#include <vector>

#include "domain/protocol/head.h"
#include "model/scoring/feature_reader.h"
#include "model/scoring/scorer.h"

namespace paddock::scoring {

// A linear function of Features, less their penalty.
struct HeadWeights {
  std::vector<float> dense;
  std::vector<float> terms;  // one for each bucket
  float bias = 0;

  double score(const Features& features) const;

  bool operator==(const HeadWeights&) const = default;
};

// Throws Invalid for a file that holds anything else.
HeadWeights read_head_weights(const Path& file);
void write_head_weights(const Path& file, const HeadWeights& weights);

// A judge's logit is the log-odds of "unsafe", and a reward head's is a Bradley-Terry strength.
// Neither uses a formatter. Throws Invalid if the weights were made for another backbone.
std::unique_ptr<Scorer> make_trained_head(const protocol::Head& head,
                                          std::unique_ptr<FeatureReader> reader,
                                          HeadWeights weights);

}  // namespace paddock::scoring
