#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::cli {

// The value of --weights. Throws Invalid for what is not a number; the server checks the rest.
inline std::vector<double> read_weights(std::string_view list) {
  std::vector<double> weights;
  for (const std::string_view word : split(list, ',')) {
    const std::optional<double> weight = parse_real(trim(word));
    if (!weight) {
      fail(ErrorKind::Invalid, "--weights: expected numbers such as 3,1, got '{}'", excerpt(list));
    }
    weights.push_back(*weight);
  }
  return weights;
}

}  // namespace paddock::cli
