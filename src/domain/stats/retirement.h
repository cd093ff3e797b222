#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "domain/stats/ratings.h"

// Whether a model belongs to the top K. The test stays valid however often it is made.
namespace paddock::stats {

// The evidence at which a model counts as behind another. One that is not behind reaches it at most
// once in so many times, however long it is watched.
inline constexpr double kConvincingEvidence = 30;

// The likelihood ratio of "behind by 10, 20, 40 or 80 points" to "level", given a model's lead.
double evidence_of_trailing(const Estimate& lead);

// The same for two models of a fit, with the allowance for few voters that retirement makes. 0 if
// they are in different groups.
double evidence_against(const Ratings& ratings, int model, int rival);

struct RetirementRule {
  int keep_top = 5;
  int64_t min_battles = 50;    // before which nothing is decided
  int64_t max_battles = 5000;  // at which a one-sided test decides what is still open
};

enum class Verdict { Undecided, Keep, Retire };

struct Standing {
  Verdict verdict = Verdict::Undecided;

  // The rival that holds the last place of the top K, as far as this model is concerned. Without
  // one, the figures below are not set: either there is room for all (Keep), or too few rivals are
  // in the model's group (Undecided).
  std::optional<int> cutoff;
  Estimate lead;          // over the cutoff
  double evidence = 0;    // of trailing it, with the error widened if voters are few
  bool at_limit = false;  // the test at `max_battles` decided
};

// `field` is all that compete for the top K, and may include `model`. Stop asking after Keep, until
// the top K changes: the test at `max_battles` is not one to repeat.
Standing test_retirement(const Ratings& ratings, int model, std::span<const int> field,
                         const RetirementRule& rule = {});

}  // namespace paddock::stats
