#include "domain/stats/student.h"

#include <gtest/gtest.h>

#include <map>

namespace paddock::stats {
namespace {

TEST(Student, MatchesThePrintedTablesFromOneDegreeOn) {
  const std::map<double, double> table{{1, 12.706}, {2, 4.303},  {3, 3.182},   {4, 2.776},
                                       {9, 2.262},  {30, 2.042}, {1000, 1.962}};
  for (const auto& [degrees, point] : table) EXPECT_NEAR(t95(degrees), point, 0.002) << degrees;
}

}  // namespace
}  // namespace paddock::stats
