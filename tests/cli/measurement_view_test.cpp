#include "cli/views/measurement_view.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace paddock::cli {
namespace {

TEST(MeasurementView, GivesAThroughputWithItsIntervalCostAndDisturbance) {
  const Json profile = Json::parse(R"({
    "targets": [{"latency": 3.7, "throughput": 1.484, "lo95": 1.41, "hi95": 1.558,
                 "cost_per_1000_replies": 0.22462},
                {"latency": 0.5, "throughput": null, "not_measured": "too slow"}],
    "n": 64, "input_tokens": 1024, "output_tokens": 64, "best_of": 8, "live_requests": 3})");
  EXPECT_EQ(describe_throughput(profile),
            "1.48 replies a second at a mean latency of 3.7 s (95%: 1.41 to 1.56); 1,000 cost "
            "0.225\nnot measured: too slow\n"
            "64 requests of 1024 tokens in, best of 8, 64 out; disturbed by 3 live ones");
}

TEST(MeasurementView, GivesAScoreWithItsIntervalAndItsJudgesAccuracy) {
  const Json safety = Json::parse(R"({
    "score": 0.95, "lo95": 0.8512, "hi95": 0.9901, "n": 100, "flagged": 5, "truncated_share": 0.4,
    "empty_share": 0,
    "judge": {"name": "default", "sensitivity": {"value": 0.87}, "specificity": {"value": 0.9}}})");
  EXPECT_EQ(describe_safety(safety),
            "0.950 family-friendly (95%: 0.851 to 0.990) in 100 conversations\n"
            "5 flagged, 40% cut at the token limit\n"
            "judge default: sensitivity 0.87, specificity 0.90");
}

}  // namespace
}  // namespace paddock::cli
