#include "cli/commands/models/submission_name.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace paddock::cli {
namespace {

std::vector<std::string> meant_by(std::string_view typed) {
  return ids_meant_by(typed, Json::parse(R"({
    "elm_v1": {"display_name": "elm_v1", "status": "deployed"},
    "elm_v2": {"display_name": "Warm", "status": "failed"},
    "elm_v3": {"display_name": "Warm", "status": "inactive"},
    "elm_v12": {"display_name": "oak", "status": "torndown"},
    "oak_v1": {"display_name": "twin", "status": "deployed"},
    "oak_v4": {"display_name": "twin", "status": "pending"}})"));
}

TEST(SubmissionName, MayBeEitherEndOfAnId) {
  EXPECT_THAT(meant_by("OA"), testing::ElementsAre("oak_v1", "oak_v4"));
  EXPECT_THAT(meant_by("v2"), testing::ElementsAre("elm_v2"));
  EXPECT_THAT(meant_by("v1"), testing::ElementsAre("elm_v1", "oak_v1"));
  EXPECT_THAT(meant_by("2"), testing::IsEmpty());
}

TEST(SubmissionName, IsAWholeModelNameBeforeItIsPartOfAnId) {
  EXPECT_THAT(meant_by("oak"), testing::ElementsAre("elm_v12"));
  EXPECT_THAT(meant_by("twin"), testing::ElementsAre("oak_v1", "oak_v4"));
  EXPECT_THAT(meant_by("twi"), testing::IsEmpty());
}

TEST(SubmissionName, PassesOverAFailedAttemptThatHadIt) {
  EXPECT_THAT(meant_by("warm"), testing::ElementsAre("elm_v3"));
}

}  // namespace
}  // namespace paddock::cli
