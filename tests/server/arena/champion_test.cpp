#include "server/arena/champion.h"

#include "server/arena/fixture.h"
#include "server/arena/voters.h"
#include "server/lifecycle/aliases.h"

namespace paddock::arena {
namespace {

using testing::HasSubstr;

class ChampionTest : public ArenaFixture {
 protected:
  std::string champion_now() {
    champion.follow(field());
    return champion.title().submission_id;
  }

  const std::vector<std::string> ids = deploy_all(2);
  const Champion champion{*database, clock, gate, options};
};

TEST_F(ChampionTest, ChangesOnlyOnEvidence) {
  play(ids[0], ids[1], 10, 5);
  EXPECT_EQ(champion_now(), "");
  play(ids[0], ids[1], 25, 25);
  EXPECT_EQ(champion_now(), ids[0]);
  play(ids[0], ids[1], 0, 12);
  ASSERT_GT(rating_of(ids[1]), rating_of(ids[0]));
  EXPECT_EQ(champion_now(), ids[0]);
  play(ids[0], ids[1], 0, 50);
  EXPECT_EQ(champion_now(), ids[1]);
  EXPECT_THAT(champion.title().reason, HasSubstr("points ahead of " + ids[0]));
  EXPECT_EQ(lifecycle::resolve_model(*database, "champion").id, ids[1]);
}

TEST_F(ChampionTest, TheFirstIsTheBestAndNotTheBusiest) {
  play(ids[0], ids[1], 60, 40);
  const std::string best = deploy();
  play(best, ids[0], 20, 5);
  EXPECT_EQ(champion_now(), "");
  play(best, ids[0], 20, 5);
  EXPECT_EQ(champion_now(), best);
}

TEST_F(ChampionTest, OnePersonsVotesAreEnough) {
  const std::string third = deploy();
  play(ids[0], ids[1], 25, 0, "admin");
  play(ids[0], third, 25, 0, "admin");
  EXPECT_EQ(champion_now(), ids[0]);
}

TEST_F(ChampionTest, NeitherSubmittersVotesNorForfeitsMakeOne) {
  vote({.model_a = ids[0], .model_b = ids[1], .ranking = store::Ranking::BySubmitter},
       store::Winner::A, 100);
  EXPECT_EQ(champion_now(), "");
  vote({.model_a = ids[0], .model_b = ids[1], .is_forfeit = true}, store::Winner::A, 100);
  EXPECT_EQ(champion_now(), "");
}

TEST_F(ChampionTest, StandInsDoNotHoldUpTheFirstAndTheReasonNamesWhoDoes) {
  const std::vector<std::string> dummies = deploy_all(3);
  for (const int loser : {1, 2}) {
    vote({.model_a = dummies[0], .model_b = dummies[loser], .ranking = store::Ranking::BySubmitter},
         store::Winner::A, 25, "dee");
  }
  play(ids[0], ids[1], 20, 10);
  EXPECT_THAT(champion.title(field()).reason, HasSubstr("that is " + ids[0] + ", with 30"));
  play(ids[0], ids[1], 20, 10);
  EXPECT_EQ(champion_now(), ids[0]);
}

TEST_F(ChampionTest, TheFirstDoesNotWaitForALeaderThatHasGoneDown) {
  play(ids[0], ids[1], 60, 40);
  const std::string leader = deploy();
  play(leader, ids[0], 15, 0);
  EXPECT_EQ(champion_now(), "");
  vote({.model_a = ids[0], .model_b = leader, .is_forfeit = true}, store::Winner::A, 3);
  EXPECT_EQ(champion_now(), ids[0]);
}

// As after an upgrade.
TEST_F(ChampionTest, OneThatSubmittersMadeStaysAsUnprovenUntilAnotherEarnsIt) {
  vote({.model_a = ids[1], .model_b = ids[0], .ranking = store::Ranking::OwnModel},
       store::Winner::A, 60, "dee");
  lifecycle::AliasEditor{*database, clock, "arena"}.set("champion", ids[1]);
  store::save_appointment(*database, "champion", {ids[1], "the best", ""});
  EXPECT_EQ(champion_now(), ids[1]);
  EXPECT_THAT(champion.title().reason, HasSubstr("unproven"));
  EXPECT_THAT(log_of(ids[1]).back(), HasSubstr("unproven"));

  const size_t lines = log_of(ids[1]).size();
  vote({.model_a = ids[1], .model_b = ids[0]}, store::Winner::Tie, 1, "spam");
  vote({.model_a = ids[1], .model_b = ids[0]}, store::Winner::B, 1);
  void_voter(*database, "spam", true);
  EXPECT_EQ(champion_now(), ids[1]);
  EXPECT_EQ(log_of(ids[1]).size(), lines);

  play(ids[0], ids[1], 35, 25);
  EXPECT_EQ(champion_now(), ids[0]);
}

TEST_F(ChampionTest, AnUnprovenOneFallsWithTheVoterWhoMadeIt) {
  vote({.model_a = ids[1], .model_b = ids[0], .ranking = store::Ranking::OwnModel},
       store::Winner::A, 60, "dee");
  lifecycle::AliasEditor{*database, clock, "arena"}.set("champion", ids[1]);
  store::save_appointment(*database, "champion", {ids[1], "the best", ""});
  void_voter(*database, "dee", true);
  EXPECT_EQ(champion_now(), "");
  EXPECT_THAT(log_of(ids[1]).back(), HasSubstr("paddock champion pin"));
}

TEST_F(ChampionTest, AnUnrelatedVoidDoesNotHandItToARivalWithoutEvidence) {
  vote({.model_a = ids[0], .model_b = ids[1]}, store::Winner::Tie, 1, "spam");
  play(ids[0], ids[1], 40, 30);
  EXPECT_EQ(champion_now(), ids[0]);
  play(ids[0], ids[1], 0, 12);
  void_voter(*database, "spam", true);
  EXPECT_EQ(champion_now(), ids[0]);
}

TEST_F(ChampionTest, VoidsOfOneVoterAfterAnotherAddUp) {
  for (int puppet = 0; puppet < 12; ++puppet) play(ids[0], ids[1], 5, 0, fmt::to_string(puppet));
  EXPECT_EQ(champion_now(), ids[0]);
  for (const auto& [puppet, holder] : {std::pair("0", ids[0]), {"1", ids[0]}, {"2", ""}}) {
    void_voter(*database, puppet, true);
    EXPECT_EQ(champion_now(), holder);
  }
}

TEST_F(ChampionTest, WaitsWhileAFewVotersDisagree) {
  play(ids[0], ids[1], 30, 0, "friend");
  play(ids[0], ids[1], 0, 12, "ada");
  play(ids[0], ids[1], 1, 9, "bo");
  ASSERT_GT(rating_of(ids[0]), rating_of(ids[1]));
  EXPECT_EQ(champion_now(), "");
}

TEST_F(ChampionTest, LosesATitleThatVoidedVotesGaveIt) {
  play(ids[0], ids[1], 60, 0, "troll");
  EXPECT_EQ(champion_now(), ids[0]);
  void_voter(*database, "troll", true);
  EXPECT_EQ(champion_now(), "");
  EXPECT_THAT(log_of(ids[0]).back(), HasSubstr("taken away"));

  void_voter(*database, "troll", false);
  EXPECT_EQ(champion_now(), ids[0]);
  play(ids[0], ids[1], 45, 55);
  EXPECT_EQ(champion_now(), ids[0]);
  void_voter(*database, "troll", true);
  EXPECT_EQ(champion_now(), ids[1]);
  EXPECT_THAT(lifecycle::get_alias(*database, "champion").previous, testing::IsEmpty());
}

TEST_F(ChampionTest, OutlastsAVoidThatChangesNothing) {
  play(ids[0], ids[1], 80, 20);
  play(ids[0], ids[1], 1, 0, "troll");
  EXPECT_EQ(champion_now(), ids[0]);
  const size_t lines = log_of(ids[0]).size();
  void_voter(*database, "troll", true);
  EXPECT_EQ(champion_now(), ids[0]);
  EXPECT_EQ(log_of(ids[0]).size(), lines);
}

TEST_F(ChampionTest, KeepsItsTitleWhileItsScoreIsRenewed) {
  play(ids[0], ids[1], 120, 80);
  ASSERT_EQ(champion_now(), ids[0]);
  gate.threshold = 0.8;
  store::save_outcome(*database, ids[1],
                      {.safety = submission::SafetyResult{.friendly = {.value = 1, .lower = 0.9}}});
  const auto champion_with = [&](bool is_stale) {
    store::save_outcome(*database, ids[0],
                        {.safety = submission::SafetyResult{.friendly = {.value = 1, .lower = 0.5},
                                                            .stale = is_stale}});
    RosterCache gated(*database, gate, {});
    Champion{*database, clock, gate, options}.follow({gated.current(), fit(), {}, 5});
    return champion.title().submission_id;
  };
  EXPECT_EQ(champion_with(true), ids[0]);
  EXPECT_EQ(champion_with(false), ids[1]);
}

TEST_F(ChampionTest, StaysWhereAnAdminPutsIt) {
  play(ids[0], ids[1], 80, 20);
  EXPECT_EQ(champion_now(), ids[0]);
  lifecycle::AliasEditor{*database, clock, "ada"}.set("champion", ids[1]);
  EXPECT_EQ(champion_now(), ids[1]);
  champion.unpin("ada");
  EXPECT_EQ(champion_now(), ids[0]);

  champion.pin(ids[0], "ada");
  play(ids[0], ids[1], 0, 200);
  EXPECT_EQ(champion_now(), ids[0]);
}

TEST_F(ChampionTest, MustBeQuickEnoughAndPassTheGate) {
  for (const auto& [id, seconds, score] : {std::tuple(ids[0], 5.0, 0.5), {ids[1], 1.0, 0.9}}) {
    store::save_outcome(
        *database, id,
        {.stress = submission::StressResult{.serial = {.seconds = stats::Summary{.mean = seconds}}},
         .safety = submission::SafetyResult{.friendly = {.value = score, .lower = score}}});
  }
  play(ids[0], ids[1], 80, 20);
  EXPECT_EQ(champion_now(), ids[0]);
  options.champion_max_latency = Seconds(2);
  EXPECT_EQ(champion_now(), ids[1]);

  RosterCache gated(*database, {.threshold = 0.8}, {});
  EXPECT_EQ(choose_champion({gated.current(), fit(), {}, 5}, ids[0], {}).value().submission_id,
            ids[1]);
}

}  // namespace
}  // namespace paddock::arena
