#include "domain/stats/student.h"

#include <array>

#include "domain/stats/normal.h"

namespace paddock::stats {

// The Cornish-Fisher series in 1 / degrees, highest power first. That term stands for all later
// ones, and makes the result exact for one degree.
double t95(double degrees) {
  constexpr std::array kTerms{0.673188, 0.732898, 1.589534, 2.555850, 2.822499, 2.372272, kZ95};
  double sum = 0;
  for (const double term : kTerms) sum = sum / degrees + term;
  return sum;
}

}  // namespace paddock::stats
