#include "base/net/metrics.h"

#include <gmock/gmock.h>

#include "support/threads.h"

namespace paddock {
namespace {

using testing::HasSubstr;

TEST(Metrics, CountersAddUpGaugesKeepTheLastValueAndHistogramsFillBuckets) {
  Metrics metrics;
  for (const double amount : {2.0, 3.0}) {
    metrics.count({"tokens_total", "Tokens"}, amount, {{"kind", "prompt"}});
    metrics.set({"waiting", "Requests in the queue"}, amount);
    metrics.observe_seconds({"reply_seconds", "Latency"}, amount);
  }
  const std::string page = metrics.render();
  EXPECT_THAT(page, HasSubstr("tokens_total{kind=\"prompt\"} 5\n"));
  EXPECT_THAT(page, HasSubstr("\nwaiting 3\n"));
  EXPECT_THAT(page, HasSubstr("reply_seconds_bucket{le=\"2.5\"} 1\n"));
}

TEST(Metrics, ForgettingTakesOneValuesSeriesOfEveryKindWhileOthersAreUpdated) {
  Metrics metrics;
  const auto record = [&](const std::string& model) {
    metrics.count({"tokens_total", "Tokens"}, 1, {{"model", model}, {"kind", "prompt"}});
    metrics.set({"waiting", "Requests in the queue"}, 1, {{"model", model}});
    metrics.observe_seconds({"reply_seconds", "Latency"}, 1, {{"model", model}});
  };
  const auto forget_retired = [&] {
    metrics.forget("model", [](const std::string& model) { return model == "retired"; });
  };
  on_threads(4, [&](int thread) {
    for (int round = 0; round < 50; ++round) {
      record("serving");
      record("retired");
      if (thread % 2 == 0) forget_retired();
    }
  });
  forget_retired();
  EXPECT_THAT(metrics.render(), HasSubstr("reply_seconds_count{model=\"serving\"} 200\n"));
  EXPECT_THAT(metrics.render(), testing::Not(HasSubstr("retired")));
}

}  // namespace
}  // namespace paddock
