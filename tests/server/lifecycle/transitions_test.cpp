#include "server/lifecycle/drafts.h"
#include "server/lifecycle/fixture.h"
#include "support/artifacts.h"

namespace paddock::lifecycle {
namespace {

using submission::Change;
using submission::Level;
using submission::Stage;
using submission::StageStatus;
using submission::Status;
using testing::Contains;

class Transitions : public LifecycleFixture {
 protected:
  bool retire(const std::string& id) {
    bool is_done = false;
    database->transact([&](store::Sql& sql) {
      is_done = submissions.change_if(sql, id, Status::Deployed, Change::Deactivate,
                                      {"arena", "40 points below fifth place after 900 votes"});
    });
    return is_done;
  }
};

TEST_F(Transitions, APolicysChangeIsLoggedOnceWithItsReason) {
  const std::string id = deploy();
  const size_t lines = log_of(id).size();
  EXPECT_TRUE(retire(id));
  for (int again = 0; again < 12; ++again) EXPECT_FALSE(retire(id));
  EXPECT_EQ(log_of(id).size(), lines + 1);
  EXPECT_EQ(
      log_of(id).back(),
      "deployed -> inactive: deactivate by arena: 40 points below fifth place after 900 votes");
}

TEST_F(Transitions, APolicyLeavesAProtectedSubmissionAlone) {
  const std::string id = deploy();
  submissions.change(id, Change::Protect, "bo");
  EXPECT_FALSE(retire(id));
  EXPECT_EQ(record(id).status, Status::Protected);
}

TEST_F(Transitions, AnEvaluationCanBeCancelledAndTheSubmissionServesOn) {
  const std::string id = deploy();
  submissions.evaluate(id, "bo");
  const Job job = claim(id).value();
  EXPECT_EQ(submissions.change(id, Change::Cancel, "bo"), Status::Deployed);
  EXPECT_THROW(job.succeed(), JobLost);
  EXPECT_EQ(log_of(id).back(), "evaluation cancelled by bo");
}

TEST_F(Transitions, AnEvaluationHasEveryMeasuringStageThoughTheFirstRunHadNone) {
  const std::string id = deploy();
  submissions.evaluate(id, "bo");
  std::vector<submission::StageState> measuring = stages_of(submission::Kind::Basic);
  std::erase_if(measuring, [](const auto& state) { return state.stage < Stage::Deploy; });
  EXPECT_EQ(record(id).outcome.stages, measuring);
}

TEST_F(Transitions, AResumedJobRepeatsNoLineButTheNextJobMay) {
  const std::string id = submit();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_EQ(claim(id).value().save({}, Level::Info, "a note"), attempt == 0);
    clock.advance(Job::kLease);
  }
  submissions.change(id, Change::Cancel, "bo");
  submissions.change(id, Change::Redeploy, "bo");
  claim(id).value().save({}, Level::Info, "a note");
  EXPECT_THAT(log_of(id), Contains("a note").Times(2));
}

TEST_F(Transitions, AStagesResultAndItsEndAreOneTransaction) {
  const std::string id = submit();
  const auto disk_fills = [](store::Sql&) { fail(ErrorKind::Unavailable, "the disk is full"); };
  const submission::Outcome scored{.stages = {{Stage::Safety, StageStatus::Done}},
                                   .safety = submission::SafetyResult{.friendly = {.value = 0.9}}};
  EXPECT_THROW(claim(id).value().end_stage(scored, "safety done", disk_fills), Error);
  EXPECT_FALSE(record(id).outcome.safety);
  EXPECT_THAT(log_of(id), testing::ElementsAre("submitted by ada"));
}

TEST_F(Transitions, EachStageHasItsOwnAttempts) {
  const std::string id = submit();
  for (int stage = 0; stage < 2 * Job::kMaxAttempts; ++stage) {
    const Job job = claim(id).value();
    job.end_stage({}, fmt::format("stage {} done", stage), {});
    job.fail(ErrorKind::Unavailable, "a hiccup");
    clock.advance(Seconds(1));
  }
  EXPECT_EQ(record(id).status, Status::Pending);
}

TEST_F(Transitions, TheSameFailureInTwoStagesIsLoggedForEach) {
  const std::string id = submit();
  for (const Stage stage : {Stage::Fetch, Stage::Reward}) {
    const Job job = claim(id).value();
    job.end_stage({.stages = {{stage, StageStatus::Running}}}, "the one before is done", {});
    job.fail(ErrorKind::Unavailable, "a hiccup");
    clock.advance(Seconds(1));
    EXPECT_EQ(log_of(id).back(),
              fmt::format("attempt 1 of 3 at {} failed, trying again in 1 s: a hiccup",
                          to_string(stage)));
  }
}

TEST_F(Transitions, AnAttemptTakesOverTheDraftsOfItsOwnJobAlone) {
  const Path work = folder.path() / "work";
  const Drafts first(work, "model_v1");
  write_file(first.path() / "weights", "half");
  EXPECT_TRUE(std::filesystem::is_empty(Drafts(work, "model_v11").path()));
  EXPECT_EQ(read_file(Drafts(work, "model_v1").path() / "weights"), "half");
  EXPECT_FALSE(std::filesystem::exists(first.path()));
}

TEST_F(Transitions, AnOutputThatLostItsManifestIsNotTakenOver) {
  const Path work = folder.path() / "work";
  const Drafts first(work, "model_v1");
  write_stub_artifact(first.path() / "whole", "commit");
  std::filesystem::remove(write_stub_artifact(first.path() / "cut", "commit") / "manifest.json");
  const Drafts second(work, "model_v1");
  EXPECT_TRUE(std::filesystem::exists(second.path() / "whole"));
  EXPECT_FALSE(std::filesystem::exists(second.path() / "cut"));
}

}  // namespace
}  // namespace paddock::lifecycle
