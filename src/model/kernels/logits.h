#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/token.h"

namespace paddock::kernels {

struct ScoredToken {
  Token token;
  float logit;
};

// The `count` largest logits, largest first; of equal ones the lower token comes first.
// NaNs and minus infinity are never among them, so there may be fewer.
std::vector<ScoredToken> top_logits(std::span<const float> logits, size_t count);

// log(sum(exp(logits))): a logit minus this is its log-probability. NaN if any logit is.
float log_sum_exp(std::span<const float> logits);

}  // namespace paddock::kernels
