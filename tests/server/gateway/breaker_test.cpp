#include "server/gateway/breaker.h"

#include <gtest/gtest.h>

namespace paddock::gateway {
namespace {

using namespace std::chrono_literals;

const Error kDown(ErrorKind::Unavailable, "it is down");

TEST(Breaker, OpensOnlyAfterFailuresInARow) {
  Breaker breaker(2);
  breaker.fail(0s, kDown);
  breaker.fail(0s, kDown);
  breaker.succeed();
  breaker.fail(0s, kDown);
  breaker.fail(0s, kDown);
  EXPECT_TRUE(breaker.admits(0s));
  breaker.fail(0s, kDown);
  EXPECT_FALSE(breaker.admits(0s));
  EXPECT_STREQ(breaker.refusal(0s).what(),
               "it has failed 3 times in a row and is left alone for 1 s; last, it is down");
}

TEST(Breaker, AdmitsOneTrialAtATime) {
  Breaker breaker(0);
  breaker.fail(0s, kDown);
  breaker.begin();
  EXPECT_FALSE(breaker.admits(5s));
  breaker.abandon();
  EXPECT_TRUE(breaker.admits(5s));
  breaker.begin();
  breaker.succeed();
  EXPECT_FALSE(breaker.is_open());
}

TEST(Breaker, DoublesItsPauseUpToALimitAndIgnoresStragglers) {
  Breaker breaker(0);
  Seconds now = 0s;
  for (const Seconds pause : {1s, 2s, 4s, 8s, 16s, 30s, 30s}) {
    breaker.fail(now, kDown);
    breaker.fail(now + 10ms, kDown);
    EXPECT_FALSE(breaker.admits(now + pause - 1ms));
    now += pause;
    EXPECT_TRUE(breaker.admits(now));
  }
}

}  // namespace
}  // namespace paddock::gateway
