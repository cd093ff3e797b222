#include "server/lifecycle/gate.h"

#include <nlohmann/json.hpp>

#include "server/lifecycle/aliases.h"
#include "server/lifecycle/fixture.h"
#include "server/store/models/gate_attempts.h"

namespace paddock::lifecycle {
namespace {

using submission::Change;
using submission::Stage;
using submission::StageStatus;
using testing::HasSubstr;
using testing::Optional;

class GateTest : public LifecycleFixture {
 protected:
  std::string deploy_scored(double lower_bound) {
    std::string id = deploy();
    store::save_outcome(
        *database, id,
        {.safety = submission::SafetyResult{.friendly = {.value = 1, .lower = lower_bound}}});
    return id;
  }

  std::optional<std::string> objection(const std::string& id) {
    return gate.objection(*database, record(id));
  }

  Gate gate{0.9};
};

TEST_F(GateTest, AsksOnlyForTheStatusWithoutAThreshold) {
  gate = {};
  EXPECT_EQ(objection(deploy()), std::nullopt);
  EXPECT_EQ(objection(deploy_scored(0)), std::nullopt);
  EXPECT_THAT(objection(submit()), Optional(HasSubstr("is pending")));
}

TEST_F(GateTest, GoesByTheLowerBoundAndHoldsWhatHasNoScore) {
  EXPECT_EQ(objection(deploy_scored(0.9)), std::nullopt);
  EXPECT_THAT(objection(deploy_scored(0.89999)), Optional(HasSubstr("is 0.899 and")));
  EXPECT_THAT(objection(deploy()), Optional(HasSubstr("no family-friendly score")));
}

TEST_F(GateTest, HoldsAndRenewsAScoreOfAnotherJudge) {
  const std::string id = deploy();
  const auto with = [&](Json safety) {
    safety["lo95"] = 0.95;
    store::save_outcome(*database, id, {.safety = submission::safety_from_json(safety)});
    return record(id);
  };
  gate.basis = "new";
  EXPECT_TRUE(gate.admits(*database, with({{"basis", "new"}})));
  for (const Json& stale : {Json{{"basis", "old"}}, Json{{"basis", "new"}, {"stale", true}}}) {
    EXPECT_TRUE(gate.reason_to_renew(with(stale))) << stale;
    EXPECT_THAT(objection(id), Optional(HasSubstr("another judge")));
  }
  EXPECT_THAT([&] { gate.require(*database, record(id)); },
              fails_with(ErrorKind::Unavailable, "is renewed"));
  EXPECT_TRUE(gate.awaits_renewal(*database, with(Json::object())));
  EXPECT_THAT(objection(id), Optional(HasSubstr("an earlier version")));
  EXPECT_TRUE(gate.reason_to_renew(with({{"basis", "new"}, {"provisional", true}})));
  EXPECT_EQ(objection(id), std::nullopt);
  EXPECT_TRUE(gate.reason_to_renew(with({{"basis", "new"}, {"errors", 1}})));
  EXPECT_EQ(objection(id), std::nullopt);
  gate.threshold.reset();
  EXPECT_TRUE(gate.reason_to_renew(with({{"stale", true}})));
  EXPECT_FALSE(gate.reason_to_renew(with(Json::object())));
  EXPECT_TRUE(gate.reason_to_renew(with({{"basis", "old"}})));
  EXPECT_EQ(objection(id), std::nullopt);
}

TEST_F(GateTest, RenewsAScoreThatStoppedWithTheThresholdInItsInterval) {
  const auto is_renewed = [&](double upper, const char* stopped_by) {
    const Json safety{{"lo95", 0.5}, {"hi95", upper}, {"stopped_by", stopped_by}};
    return gate.reason_to_renew({.outcome = {.safety = submission::safety_from_json(safety)}})
        .has_value();
  };
  EXPECT_TRUE(is_renewed(0.95, "time"));
  EXPECT_TRUE(is_renewed(0.95, "precision"));
  EXPECT_FALSE(is_renewed(0.85, "time"));
  EXPECT_FALSE(is_renewed(0.95, "conversations"));
}

TEST_F(GateTest, CountsMissesAcrossALineageAndNoPasses) {
  const std::string one = deploy();
  const std::string other = deploy();
  const auto begin_job = [&](const std::string& id, const char* lineage = "model") {
    store::append_log(*database, id, {clock.now(), submission::Level::Info, "evaluating"});
    store::queue_job(*database, id, "", clock.now());
    return store::begin_gate_attempt(*database, id, lineage);
  };
  EXPECT_EQ(begin_job(one), 1);
  EXPECT_EQ(store::begin_gate_attempt(*database, one, "model"), 1) << "the same job";
  EXPECT_EQ(begin_job(other), 2);
  store::pass_gate_attempt(*database, other);
  EXPECT_EQ(begin_job(one), 2);
  EXPECT_EQ(begin_job(other), 2) << "it passed with that number";
  EXPECT_EQ(begin_job(other), 4);
  store::void_gate_attempt(*database, other);
  EXPECT_EQ(begin_job(one), 4);
  EXPECT_EQ(begin_job(other), 5);
  EXPECT_EQ(begin_job(one, "under another judge"), 1);
}

TEST_F(GateTest, NamesEachAliasThatItHolds) {
  const AliasEditor ungated{*database, clock, "bo"};
  ungated.set("good", deploy_scored(0.95));
  ungated.set("low", deploy_scored(0.5));
  ungated.set("unscored", deploy());
  EXPECT_THAT(describe_held_aliases(*database, gate),
              testing::ElementsAre(
                  HasSubstr("`paddock alias set low ID`"),
                  testing::AllOf(HasSubstr("alias unscored"), HasSubstr("`paddock evaluate "))));
}

TEST_F(GateTest, AdmitsABlendWhileAnyMemberPasses) {
  const std::string held = deploy_scored(0.5);
  const std::string good = deploy_scored(0.95);
  const std::string blend = submit({{"submissions", {held, good}}});
  EXPECT_EQ(objection(blend), std::nullopt);
  submissions.change(good, Change::Deactivate, {"ada"});
  EXPECT_THAT(objection(blend), Optional(testing::AllOf(HasSubstr(held + " is held"),
                                                        HasSubstr(good + " is inactive"))));
}

TEST_F(GateTest, KeepsAnAliasOffWhatItHolds) {
  const AliasEditor editor{*database, clock, "bo", gate};
  EXPECT_THAT([&] { editor.set("live", deploy_scored(0.5)); },
              fails_with(ErrorKind::Invalid, "which is held from app traffic"));
}

TEST_F(GateTest, OpensAPendingModelToItsSubmitterAfterTheStressCheck) {
  submission::Record pending{.outcome = {.stages = {{Stage::Stress, StageStatus::Running}}}};
  EXPECT_FALSE(is_open_to_submitter(pending));
  pending.outcome.stages[0].status = StageStatus::Done;
  EXPECT_TRUE(is_open_to_submitter(pending));
  pending.outcome.stages = {{Stage::Quantize, StageStatus::Done},
                            {Stage::Deploy, StageStatus::Done}};
  EXPECT_FALSE(is_open_to_submitter(pending));
  pending.outcome.stages[0].status = StageStatus::Skipped;
  EXPECT_TRUE(is_open_to_submitter(pending));
  pending.status = submission::Status::Failed;
  EXPECT_FALSE(is_open_to_submitter(pending));
}

}  // namespace
}  // namespace paddock::lifecycle
