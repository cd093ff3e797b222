#include "domain/protocol/job_event.h"

#include <gmock/gmock.h>

namespace paddock::protocol {
namespace {

TEST(JobEvent, EveryKindSurvivesTheTripAsOneLine) {
  const std::vector<JobEvent> events{JobPlan{"abc", "def", "LlamaForCausalLM"},
                                     JobProgress{JobStage::Quality, 3, uint64_t{1} << 40U},
                                     JobNote{false, "two\nlines"}, JobNote{true, "careful"},
                                     JobFailure{ErrorKind::NotFound, "no such repo"}};
  for (const JobEvent& event : events) {
    const std::string line = encode_job_event(event);
    EXPECT_FALSE(line.contains('\n'));
    EXPECT_EQ(decode_job_event(line), event) << line;
  }
}

TEST(JobEvent, OtherLinesAreNotEvents) {
  for (const char* line : {"", "Killed", "[1]", R"({"event": "dance"})", R"({"event": "log"})",
                           R"({"event": "progress", "stage": "bake", "done": 1, "total": 2})"}) {
    EXPECT_EQ(decode_job_event(line), std::nullopt) << line;
  }
}

}  // namespace
}  // namespace paddock::protocol
