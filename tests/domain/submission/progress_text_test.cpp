#include "domain/submission/progress_text.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace paddock::submission {
namespace {

TEST(ProgressText, GivesEachAmountInItsUnitAndNoTaskTwice) {
  Json progress{{"task", "fetch"}, {"done", 2e6}, {"total", 135e6}, {"unit", "parameters"}};
  EXPECT_EQ(describe_progress(progress), "fetch: 2M of 135M parameters");
  progress["unit"] = "requests";
  EXPECT_EQ(describe_progress(progress, "fetch"), "2,000,000 of 135,000,000 requests");
  progress.update({{"done", 120e6}, {"unit", "bytes"}});
  EXPECT_EQ(describe_progress(progress, "fetch"), "120 MB of 135 MB");
  progress["total"] = 0;
  EXPECT_EQ(describe_progress(progress), "fetch");
  EXPECT_EQ(describe_progress(nullptr), "");
}

}  // namespace
}  // namespace paddock::submission
