#include "server/lifecycle/fixture.h"
#include "server/lifecycle/jobs/job_runner.h"

namespace paddock::lifecycle {
namespace {

using submission::Change;
using submission::Stage;
using submission::StageStatus;
using submission::Status;

class Jobs : public LifecycleFixture {
 protected:
  Status settled(const std::string& id) {
    const Stopwatch watch;
    while (store::has_job(*database, id) && watch.elapsed() < Seconds(60)) {
      sleep_for(Seconds(0.002), {});
    }
    return record(id).status;
  }

  const JobRunner::Work succeed = [](const Job&, const std::stop_token&) {};
};

TEST_F(Jobs, OneHolderAtATimeAndAStaleOneWritesNothing) {
  const std::string id = submit();
  const Job first = claim(id).value();
  clock.advance(Job::kLease / 2);
  EXPECT_TRUE(first.renew());
  clock.advance(Job::kLease * 0.75);
  EXPECT_FALSE(claim(id));

  clock.advance(Job::kLease);
  const Job second = claim(id).value();
  EXPECT_FALSE(first.renew());
  EXPECT_THROW(first.save({.warnings = {"stale"}}), JobLost);
  EXPECT_THROW(first.succeed(), JobLost);
  EXPECT_THAT(record(id).outcome.warnings, testing::IsEmpty());
  second.succeed();
  EXPECT_EQ(record(id).status, Status::Deployed);
}

TEST_F(Jobs, OwnersTakeTurnsInTheQueue) {
  const auto submit_as = [&](const std::string& owner) {
    clock.advance(Seconds(1));
    return submissions.submit(submission::read_spec({{"model_repo", "org/" + owner}}), {owner});
  };
  const std::vector ada{submit_as("ada"), submit_as("ada"), submit_as("ada"), submit_as("ada")};
  claim(ada[0]).value().succeed();
  const std::vector bo{submit_as("bo"), submit_as("bo")};
  EXPECT_THAT(store::free_jobs(*database, clock.now()),
              testing::ElementsAre(ada[1], bo[0], ada[2], bo[1], ada[3]));
}

TEST_F(Jobs, ACancelledHolderStaysFencedOffAfterARedeploy) {
  const std::string id = submit();
  const Job cancelled = claim(id).value();
  cancelled.save({.stages = {{Stage::Fetch, StageStatus::Running}}});
  submissions.change(id, Change::Cancel, "bo");
  EXPECT_EQ(record(id).outcome.failure->stage, Stage::Fetch);
  EXPECT_EQ(record(id).outcome.failure->message, "cancelled by bo");

  submissions.change(id, Change::Redeploy, "bo");
  EXPECT_TRUE(claim(id));
  EXPECT_THROW(cancelled.succeed(), JobLost);
  EXPECT_FALSE(record(id).outcome.failure);
}

TEST_F(Jobs, APermanentFailureIsNotRetriedAndErasesTheHubToken) {
  const std::string id = submit({{"model_repo", "org/model"}, {"hf_auth_token", "hush"}});
  const Job job = claim(id).value();
  EXPECT_EQ(job.hub_token(), "hush");
  job.fail(ErrorKind::Invalid, "NaN weights");
  clock.advance(std::chrono::hours(1));
  EXPECT_FALSE(claim(id));
  EXPECT_EQ(record(id).outcome.failure->message, "NaN weights");
  EXPECT_THAT(database->texts("SELECT hub_token FROM jobs"), testing::ElementsAre(""));
}

TEST_F(Jobs, APassingFailureIsRetriedAfterAWaitButNotForEver) {
  const std::string id = submit();
  for (int attempt = 1; attempt <= Job::kMaxAttempts; ++attempt) {
    EXPECT_EQ(record(id).status, Status::Pending);
    claim(id).value().fail(ErrorKind::Unavailable, "the hub is down");
    EXPECT_FALSE(claim(id));
    clock.advance(Seconds(10));
  }
  EXPECT_EQ(record(id).status, Status::Failed);
  EXPECT_EQ(log_of(id).back(), "pending -> failed: the hub is down");
}

TEST_F(Jobs, AFailedEvaluationLeavesTheSubmissionServing) {
  const std::string id = deploy();
  submissions.evaluate(id, "bo");
  claim(id).value().fail(ErrorKind::Invalid, "empty replies");
  EXPECT_EQ(record(id).status, Status::Deployed);
  EXPECT_EQ(log_of(id).back(), "evaluation failed: empty replies");
}

TEST_F(Jobs, TwoRunnersRunEachJobOnce) {
  const std::vector ids{submit(), submit(), submit(), submit(), submit()};
  std::atomic<int> runs = 0;
  const auto count = [&](const Job&, const std::stop_token&) { ++runs; };
  const JobRunner one(*database, clock, count, {.max_at_once = 2});
  const JobRunner other(*database, clock, count, {});
  for (const std::string& id : ids) EXPECT_EQ(settled(id), Status::Deployed);
  EXPECT_EQ(runs, 5);
}

TEST_F(Jobs, ARunnerForOneCommandTakesOnlyWhatItIsOffered) {
  const std::string others = submit();
  clock.advance(Seconds(1));
  const std::string own = submit();
  JobRunner runner(*database, clock, succeed, {.takes_any = false});
  runner.offer(own);
  EXPECT_EQ(settled(own), Status::Deployed);
  EXPECT_EQ(record(others).status, Status::Pending);
}

TEST_F(Jobs, CancellingStopsTheWorkAndAStoppingRunnerHandsItsJobBack) {
  const std::string cancelled = submit();
  clock.advance(Seconds(1));
  const std::string handed_back = submit();
  std::atomic<int> begun = 0;
  const auto wait_for_stop = [&](const Job&, const std::stop_token& stop) {
    ++begun;
    begun.notify_all();
    sleep_for(std::chrono::minutes(1), stop);
    fail(ErrorKind::Internal, "stopped");
  };
  {
    JobRunner runner(*database, clock, wait_for_stop, {});
    begun.wait(0);
    submissions.change(cancelled, Change::Cancel, "bo");
    runner.offer(cancelled);
    begun.wait(1);
  }
  EXPECT_EQ(log_of(cancelled).back(), "pending -> failed: cancel by bo");
  EXPECT_EQ(claim(handed_back).value().attempt(), 1);
}

TEST_F(Jobs, AJobThatKeepsKillingItsServerFails) {
  const std::string id = submit();
  for (int death = 0; death < Job::kMaxAttempts; ++death) {
    ASSERT_TRUE(claim(id));
    clock.advance(Job::kLease);
  }
  const JobRunner runner(*database, clock, succeed, {});
  EXPECT_EQ(settled(id), Status::Failed);
  EXPECT_THAT(log_of(id).back(), testing::HasSubstr("the server died"));
}

}  // namespace
}  // namespace paddock::lifecycle
