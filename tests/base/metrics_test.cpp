#include "base/metrics.h"

#include <gmock/gmock.h>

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

}  // namespace
}  // namespace paddock
