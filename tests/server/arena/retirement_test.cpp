#include "server/arena/retirement.h"

#include "server/arena/fixture.h"
#include "server/arena/voters.h"
#include "server/experiments/queue.h"
#include "server/lifecycle/aliases.h"

namespace paddock::arena {
namespace {

using submission::Change;
using submission::Status;
using testing::AllOf;
using testing::HasSubstr;
using Action = Ruling::Action;

// The first is the anchor, the second as good, and the third far behind.
class RetirementTest : public ArenaFixture {
 protected:
  RetirementTest() {
    options.keep_top = 2;
    play(ids[0], ids[1], 52, 48);
    play(ids[0], weak, 85, 15);
    play(ids[1], weak, 85, 15);
  }

  Ruling ruling_on(const std::string& id) {
    const std::vector<Ruling> rulings = retirement.plan(field());
    const auto found = std::ranges::find(rulings, id, &Ruling::submission_id);
    return found != rulings.end() ? *found : Ruling{.reason = "none"};
  }

  Status status_after_retiring(const std::string& id) {
    retirement.apply(field());
    return record(id).status;
  }

  void expect_exempt(const std::string& id, const std::string& why) {
    EXPECT_EQ(ruling_on(id).action, Action::Exempt);
    EXPECT_THAT(ruling_on(id).reason, HasSubstr(why));
    EXPECT_TRUE(may_serve(status_after_retiring(id)));
  }

  void start_experiment() {
    experiments.add({.id = "trial", .arms = {{ids[0], 0.5}, {weak, 0.5}}, .metric = {"thumbs"}},
                    "ada");
  }

  const std::vector<std::string> ids = deploy_all(3);
  const std::string weak = ids[2];
  const Retirement retirement{*database, submissions, clock, options};
  experiments::ExperimentQueue experiments{*database, submissions, gate, clock};
};

TEST_F(RetirementTest, RetiresWithTheTrueReasonAndItsFigures) {
  const Ruling planned = ruling_on(weak);
  EXPECT_EQ(planned.action, Action::Retire);
  EXPECT_NEAR(planned.figures.at("lead").get<double>(), -295, 10);
  EXPECT_EQ(record(weak).status, Status::Deployed);

  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
  EXPECT_THAT(log_of(weak).back(), AllOf(HasSubstr("outside the top 2: -29"),
                                         HasSubstr("against " + ids[1]), HasSubstr("200 battles")));
  EXPECT_EQ(record(ids[1]).status, Status::Deployed);
  EXPECT_EQ(fit()->votes, 300);
}

TEST_F(RetirementTest, TearsDownOnlyWhatItRetiredAndOnlyAfterTheGracePeriod) {
  retirement.apply(field());
  submissions.change(ids[1], Change::Deactivate, "ada");
  clock.advance(options.teardown_grace - Seconds(1));
  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
  clock.advance(Seconds(1));
  EXPECT_EQ(status_after_retiring(weak), Status::TornDown);
  EXPECT_EQ(record(ids[1]).status, Status::Inactive);
}

TEST_F(RetirementTest, DoesNotTearDownWhatWasRedeployedAndThenDeactivatedByHand) {
  retirement.apply(field());
  submissions.change(weak, Change::Redeploy, "ada");
  submissions.change(weak, Change::Deactivate, "ada");
  clock.advance(options.teardown_grace);
  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
}

TEST_F(RetirementTest, TearsDownARetiredModelOnceAnExperimentHasGivenItBack) {
  retirement.apply(field());
  start_experiment();
  clock.advance(options.teardown_grace);
  expect_exempt(weak, "an arm of an experiment");
  experiments.stop("trial", "ada");
  EXPECT_EQ(status_after_retiring(weak), Status::TornDown);
}

TEST_F(RetirementTest, SparesTheWinnerOfAnExperimentUntilThatIsRemoved) {
  start_experiment();
  experiments.stop("trial", "ada");
  store::Experiment finished = experiments::get_experiment(*database, "trial");
  finished.winner = 0;
  store::save_progress(*database, finished);
  EXPECT_EQ(ruling_on(weak).action, Action::Retire);

  finished.winner = 1;
  store::save_progress(*database, finished);
  expect_exempt(weak, "it won the experiment trial");
  experiments.remove("trial");
  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
}

TEST_F(RetirementTest, SparesAProtectedModel) {
  submissions.change(weak, Change::Protect, "ada");
  expect_exempt(weak, "it is protected");
}

TEST_F(RetirementTest, SparesTheAnchor) {
  options.anchor = weak;
  expect_exempt(weak, "it is the anchor");
}

TEST_F(RetirementTest, SparesTheTargetOfAnAlias) {
  lifecycle::AliasEditor{*database, clock, "ada"}.set("live", weak);
  expect_exempt(weak, "the alias live");
}

TEST_F(RetirementTest, SparesARollbackTargetAndNamesTheAliasOfAnEarlierOne) {
  const lifecycle::AliasEditor editor{*database, clock, "ada"};
  editor.set("live", weak);
  editor.set("live", ids[0]);
  expect_exempt(weak, "a rollback of the alias live");
  editor.set("live", ids[1]);
  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
  EXPECT_THAT(log_of(weak).back(), HasSubstr("before rolling the alias live back"));
}

TEST_F(RetirementTest, BringsBackWhatVoidedVotesRetiredAndNothingElse) {
  const std::string victim = deploy();
  for (const int rival : {0, 1}) play(ids[rival], victim, 40, 0, "troll");
  ASSERT_EQ(status_after_retiring(victim), Status::Inactive);

  void_voter(*database, "troll", true);
  clock.advance(options.teardown_grace);
  EXPECT_EQ(ruling_on(victim).action, Action::Reinstate);
  retirement.reinstate(field());
  EXPECT_EQ(record(victim).status, Status::Deployed);
  EXPECT_FALSE(store::find_verdict(*database, victim));
  EXPECT_EQ(record(weak).status, Status::Inactive);
  EXPECT_EQ(status_after_retiring(weak), Status::TornDown);
}

TEST_F(RetirementTest, TestsAKeptModelAgainOnceVotesAreVoided) {
  play(ids[0], ids[1], 1, 0, "troll");
  retirement.apply(field());
  const auto is_kept = [&] {
    const Field now = field();
    return now.keeping_verdict(*now.roster().find(ids[1])) != nullptr;
  };
  EXPECT_TRUE(is_kept());
  void_voter(*database, "troll", true);
  EXPECT_FALSE(is_kept());
}

TEST_F(RetirementTest, SubmittersVotesRetireNobody) {
  const std::vector<std::string> fresh = deploy_all(3);
  for (const int rival : {0, 1}) {
    vote({.model_a = fresh[rival], .model_b = fresh[2], .ranking = store::Ranking::BySubmitter},
         store::Winner::A, 100);
  }
  EXPECT_THAT(ruling_on(fresh[2]).reason, HasSubstr("stand in"));
  EXPECT_EQ(status_after_retiring(fresh[2]), Status::Deployed);
}

TEST_F(RetirementTest, SparesAMemberForAsLongAsItsBlendServes) {
  const std::string blend = submit({{"submissions", {ids[0], weak}}});
  expect_exempt(weak, "a member of " + blend);
  submissions.change(blend, Change::Deactivate, "ada");
  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
}

TEST_F(RetirementTest, DoesNotTearDownAMemberOfABlendThatServesAgain) {
  const std::string blend = submit({{"submissions", {ids[0], weak}}});
  submissions.change(blend, Change::Deactivate, "ada");
  retirement.apply(field());
  submissions.change(blend, Change::Redeploy, "ada");
  clock.advance(options.teardown_grace);
  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
  submissions.change(blend, Change::Deactivate, "ada");
  EXPECT_EQ(status_after_retiring(weak), Status::TornDown);
}

TEST_F(RetirementTest, SparesOneOfTheLastTwo) {
  options.keep_top = 1;
  submissions.change(ids[1], Change::Deactivate, "ada");
  expect_exempt(weak, "the last two");
}

TEST_F(RetirementTest, HeedsAnExemptionThatCameAfterItLooked) {
  const Field before = field();
  submit({{"submissions", {ids[0], weak}}});
  retirement.apply(before);
  EXPECT_EQ(record(weak).status, Status::Deployed);
}

TEST_F(RetirementTest, RetiresNothingAcrossGroupsThatNeverMet) {
  const std::vector<std::string> apart = deploy_all(2);
  play(apart[0], apart[1], 95, 5);
  EXPECT_EQ(ruling_on(apart[1]).action, Action::Wait);
  EXPECT_THAT(ruling_on(apart[1]).reason, HasSubstr("no chain of battles"));
}

TEST_F(RetirementTest, TestsAKeptModelAgainOnceTheTopChanges) {
  retirement.apply(field());
  EXPECT_EQ(store::find_verdict(*database, ids[1]).value().decision, store::Decision::Kept);
  for (const std::string& better : deploy_all(2)) play(better, ids[1], 85, 15);
  EXPECT_EQ(status_after_retiring(ids[1]), Status::Inactive);
}

TEST_F(RetirementTest, ARedeployedModelStaysUntilTheTopChanges) {
  retirement.apply(field());
  submissions.change(weak, Change::Redeploy, "ada");
  clock.advance(options.teardown_grace);
  for (int look = 0; look < 2; ++look) EXPECT_EQ(status_after_retiring(weak), Status::Deployed);
  play(deploy(), ids[0], 85, 15);
  EXPECT_EQ(status_after_retiring(weak), Status::Inactive);
}

TEST_F(RetirementTest, ANewcomersFirstLuckDoesNotChangeTheTop) {
  retirement.apply(field());
  submissions.change(weak, Change::Redeploy, "ada");
  retirement.apply(field());
  play(deploy(), ids[0], 1, 0);
  EXPECT_EQ(status_after_retiring(weak), Status::Deployed);
}

}  // namespace
}  // namespace paddock::arena
