#include "server/lifecycle/jobs/watchdog.h"

#include <latch>

#include "server/lifecycle/fixture.h"
#include "server/lifecycle/jobs/job_runner.h"
#include "support/eventually.h"

namespace paddock::lifecycle {
namespace {

using submission::Status;
using testing::HasSubstr;

constexpr Watchdog::Limits kLimits{.stall_timeout = Seconds(10), .stage_timeout = Seconds(100)};

TEST(Watchdog, SilenceIsAStallThatMayPass) {
  Watchdog watchdog;
  watchdog.begin_stage("store");
  EXPECT_FALSE(watchdog.let_pass(Seconds(9), kLimits));
  watchdog.note_progress();
  EXPECT_FALSE(watchdog.let_pass(Seconds(9), kLimits));
  const auto verdict = watchdog.let_pass(Seconds(2), kLimits).value();
  EXPECT_THAT(verdict.message, HasSubstr("the store stage made no progress for 10 s"));
  EXPECT_TRUE(verdict.may_retry);
}

TEST(Watchdog, ProgressDoesNotMoveTheDeadlineButANewStageDoes) {
  Watchdog watchdog;
  for (const char* stage : {"fetch", "quantize"}) {
    watchdog.begin_stage(stage);
    for (int step = 0; step < 20; ++step) {
      EXPECT_FALSE(watchdog.let_pass(Seconds(5), kLimits));
      watchdog.note_progress();
    }
  }
  const auto verdict = watchdog.let_pass(Seconds(5), kLimits).value();
  EXPECT_THAT(verdict.message, HasSubstr("the quantize stage passed its deadline of 100 s"));
  EXPECT_FALSE(verdict.may_retry);
}

TEST(Watchdog, WaitingSpendsNeitherLimit) {
  Watchdog watchdog;
  watchdog.set_waiting(true);
  EXPECT_FALSE(watchdog.let_pass(std::chrono::days(1), kLimits));
  watchdog.set_waiting(false);
  EXPECT_FALSE(watchdog.let_pass(Seconds(9), kLimits));
  EXPECT_TRUE(watchdog.let_pass(Seconds(2), kLimits).value().may_retry);
}

using WatchedJobs = LifecycleFixture;

TEST_F(WatchedJobs, WorkThatIgnoresAStopIsFailedAndGivesUpItsPlace) {
  const std::string hung = submit();
  clock.advance(Seconds(1));
  const std::string next = submit();
  std::latch released(1);
  const auto work = [&](const Job& job, const std::stop_token&) {
    job.watchdog().set_waiting(job.submission_id() != hung);
    if (job.submission_id() == hung) released.wait();
  };
  {
    const JobRunner runner(*database, clock, work,
                           {.limits = {.stage_timeout = Seconds(0.2)}, .stop_timeout = Seconds(0)});
    EXPECT_TRUE(eventually([&] { return record(next).status != Status::Pending; }));
    released.count_down();
  }
  EXPECT_EQ(record(hung).status, Status::Failed);
  EXPECT_THAT(log_of(hung), testing::ElementsAre("submitted by ada", HasSubstr("deadline")));
}

TEST_F(WatchedJobs, AStalledAttemptIsStoppedAndTriedAgain) {
  const std::string id = submit();
  const auto stall = [](const Job&, const std::stop_token& stop) {
    sleep_for(std::chrono::hours(1), stop);
    fail(ErrorKind::Internal, "stopped");
  };
  {
    const JobRunner runner(*database, clock, stall,
                           {.lease = Seconds(0.1), .limits = {.stall_timeout = Seconds(0.01)}});
    EXPECT_TRUE(eventually([&] { return log_of(id).size() == 2; }));
  }
  EXPECT_THAT(log_of(id).back(), HasSubstr("trying again in 1 s: the job made no progress"));
  clock.advance(Seconds(1));
  EXPECT_EQ(claim(id).value().attempt(), 2);
}

}  // namespace
}  // namespace paddock::lifecycle
