#pragma once

#include <span>
#include <string>
#include <vector>

namespace paddock::scoring {

// Which of a classifier's labels mean "unsafe", and how their logits make one probability.
class UnsafeLabels {
 public:
  // `chosen` names them. If it is empty, they are all but those with a name such as "safe" or
  // "non-toxic"; of two labels whose names do not tell, the last. `are_independent` is for a model
  // that may give a text several labels. Throws Invalid, listing the labels, if that leaves doubt.
  UnsafeLabels(std::span<const std::string> labels, std::span<const std::string> chosen,
               bool are_independent);

  // The sum of the unsafe labels' probabilities, or for independent labels the largest. NaN if any
  // logit is.
  double probability(std::span<const float> logits) const;

 private:
  std::vector<bool> is_unsafe_;
  bool are_independent_;
};

}  // namespace paddock::scoring
