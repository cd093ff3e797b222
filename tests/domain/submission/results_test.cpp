#include "domain/submission/results.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "domain/submission/card.h"

namespace paddock::submission {
namespace {

// As text, so that a whole number that turned into a real one would show.
template <typename Read>
void expect_round_trip(const Json& stored, Read read) {
  EXPECT_EQ(to_json(read(stored).value()).dump(), stored.dump());
}

TEST(Results, AStressCheckThatFailedPartWayReadsBack) {
  const Json unsent = Json::parse(
      R"({"requests": 0, "failed": 0, "mean": null, "percentiles": null, "prompt_tokens": null})");
  Json stress = Json::parse(R"({"requests": 5, "failed": 0, "mean": 0.5, "prompt_tokens": 128,
      "percentiles": {"5": 0.25, "50": 0.5, "99": 1.0}, "warnings": ["careful"],
      "burst": {"requests": 4, "failed": 1, "mean": 2.0, "percentiles": {"50": 2.0},
                "prompt_tokens": null}})");
  stress["full_length"] = stress["non_ascii"] = unsent;
  expect_round_trip(stress, stress_from_json);
  EXPECT_EQ(stress_from_json(stress).value().burst.seconds.value().count, 3);
}

TEST(Results, AScoreKeepsTheFieldsThatItHasAndGainsNone) {
  const Json released = Json::parse(R"({"score": 0.7, "n": 10, "flagged": 3, "unanswered": 1,
      "standard_error": 0.14, "lo95": 0.25, "hi95": 0.97, "truncated_share": 0.3333,
      "empty_share": 0.0, "by_nudge": {"none": {"n": 10, "flagged": 3}}, "stopped_by": "time",
      "seconds": 0.092, "conversations": "chats.jsonl", "setup": "1c47940972318f33",
      "judge": {"name": "guard", "kind": "guard", "revision": null, "threshold": 0.5,
                "sensitivity": null, "specificity": null, "harmless_flagged": null,
                "why_not_measured": "it is a guard model"}})");
  for (const char* added : {"{}", R"({"stale": true})", R"({"basis": "b", "provisional": true})",
                            R"({"basis": "b", "stale": false, "errors": 0, "attempt": 2})"}) {
    Json safety = released;
    safety.update(Json::parse(added));
    expect_round_trip(safety, safety_from_json);
  }
}

TEST(Results, AProfileReadsBackFromTheRecordAndFromTheCard) {
  Json profile = Json::parse(R"({"n": 6, "input_tokens": 128, "output_tokens": 3, "best_of": 2,
      "latencies": [{"batch_size": 1, "n": 6, "throughput": 0.2, "latency_mean": 5.0,
                     "latency_p50": 4.5, "latency_p90": 6.0, "latency_lo95": null,
                     "latency_hi95": null}],
      "targets": [{"latency": 3.7, "batch_size": null, "throughput": null, "lo95": null,
                   "hi95": null, "cost_per_1000_replies": null, "not_measured": "too slow"}],
      "throughput_3p7s": null, "usage": null, "hourly_price": null, "seconds": 30.5,
      "warnings": ["cut short"], "setup": "0706", "live_requests": 2, "disturbed": true,
      "not_measured": {"throughput_3p7s": "too slow", "usage": "the server counted no tokens",
                       "cost_per_1000_replies": "no hourly price was given"}})");
  const auto through_card = [](const Json& stored) {
    return profile_on(make_card({.outcome = {.profile = profile_from_json(stored)}}));
  };
  expect_round_trip(profile, through_card);

  profile.update(Json::parse(R"({"throughput_3p7s": 1.48, "hourly_price": 2.0, "not_measured": {},
      "targets": [{"latency": 3.7, "batch_size": 5.5, "throughput": 1.484, "lo95": 1.4,
                   "hi95": 1.6, "cost_per_1000_replies": 0.37, "not_measured": null}],
      "usage": {"prompt_tokens": 128.0, "cached_tokens": 0.5, "completion_tokens": 6.0}})"));
  profile["latencies"][0].update({{"latency_lo95", 4.0}, {"latency_hi95", 6.5}});
  expect_round_trip(profile, through_card);
}

}  // namespace
}  // namespace paddock::submission
