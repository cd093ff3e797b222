#include <future>
#include <ranges>

#include "server/arena/battles/ballot_box.h"
#include "server/arena/fixture.h"
#include "server/arena/ratings/fit.h"
#include "server/arena/ratings/reports.h"
#include "server/arena/voters.h"
#include "support/threads.h"

namespace paddock::arena {
namespace {

using store::Winner;
using testing::ElementsAre;
using testing::HasSubstr;

class BoardsTest : public ArenaFixture {
 protected:
  Json fit_notes() { return describe_fit(*fit(), clock.now(), 0).at("notes"); }

  const std::vector<std::string> ids = deploy_all(4);
};

// Counts the rows that a ledger reads.
class CountingSql final : public store::Sql {
 public:
  explicit CountingSql(store::Sql& real) : real_(real) {}

  std::vector<store::Row> execute(std::string_view statement,
                                  std::span<const store::Value> parameters) override {
    std::vector<store::Row> found = real_.execute(statement, parameters);
    rows += found.size();
    return found;
  }

  size_t rows = 0;

 private:
  store::Sql& real_;
};

TEST_F(BoardsTest, ReadsEachVoteOnce) {
  CountingSql sql(*database);
  Ledger ledger;
  for (const int wins : {30, 2}) {
    play(ids[0], ids[1], wins, 1);
    store::take_vote_numbers(*database, 3);  // as refused votes do
    ledger.catch_up(sql, store::last_vote_number(*database));
  }
  EXPECT_EQ(sql.rows, 34);
  EXPECT_EQ(ledger.count(Board::People, {}).votes.size(), 34);
  EXPECT_EQ(ledger.last_vote(), store::last_vote_number(*database));
}

TEST_F(BoardsTest, TakesOneOfManyVotesCastAtOnceOnEachBattle) {
  BallotBox box(*database, clock);
  std::vector<std::future<bool>> casts;
  for (int battle = 0; battle < 10; ++battle) {
    const std::string id = open(*database, {.model_a = ids[0], .model_b = ids[1]});
    for (const Winner winner : {Winner::A, Winner::B, Winner::Tie}) {
      casts.push_back(std::async(std::launch::async, &BallotBox::cast, &box, id, winner));
    }
  }
  EXPECT_EQ(std::ranges::count_if(casts, [](std::future<bool>& cast) { return cast.get(); }), 10);
  EXPECT_EQ(fit()->votes, 10);
}

TEST_F(BoardsTest, AReaderNeverSeesAnOlderFitWhileOthersVoteSubmitAndFit) {
  on_threads(3, [&](int thread) {
    int64_t seen = 0;
    for (int round = 0; round < 4; ++round) {
      play(ids[thread], round == 0 ? deploy() : ids[3], 1, 1);
      if (fitter.is_behind()) fitter.fit();
      boards.reload();
      EXPECT_NE(boards.leaderboard(Board::People), nullptr);
      EXPECT_EQ(roster.display_name(ids[thread]), ids[thread]);
      const int64_t votes = boards.snapshot(Board::People)->votes;
      EXPECT_GE(votes, seen + 2);
      seen = votes;
    }
  });
  EXPECT_EQ(boards.snapshot(Board::People)->votes, 24);
  EXPECT_EQ(roster.current()->entries.size(), 7);
}

TEST_F(BoardsTest, IsBehindOnlyAfterSomethingThatChangesTheFit) {
  EXPECT_FALSE(fitter.is_behind());
  const std::function<void()> changes[] = {[&] { play(ids[0], ids[1], 1, 1, "ada"); },
                                           [&] { void_voter(*database, "ada", true); },
                                           [&] { options.length_control = true; }};
  for (const auto& change : changes) {
    change();
    EXPECT_TRUE(fitter.is_behind());
    fit();
    EXPECT_FALSE(fitter.is_behind());
  }
}

TEST_F(BoardsTest, AnotherServerReadsTheSameFit) {
  Boards follower(*database, roster, {});
  EXPECT_TRUE(follower.leaderboard(Board::People)->snapshot().models.empty());
  play(ids[0], ids[1], 7, 3);
  fit();
  follower.reload();
  const auto seen = follower.leaderboard(Board::People);
  EXPECT_EQ(seen->select({}).front()->text, boards.leaderboard(Board::People)->select({})[0]->text);
  EXPECT_EQ(seen->select({}).front()->fields.at("num_wins"), 7);

  clock.advance(Seconds(90));
  EXPECT_EQ(describe_fit(seen->snapshot(), clock.now(), 10).at("age_seconds"), 90);
}

TEST_F(BoardsTest, TheAnchorHoldsTheScaleAsModelsComeAndGo) {
  play(ids[0], ids[1], 100, 200);
  const double before = rating_of(ids[1]);
  EXPECT_NEAR(before, 1000 + 400 * std::log10(2), 1);
  play(ids[2], ids[1], 90, 10);
  submissions.change(ids[0], submission::Change::Teardown, "ada");
  EXPECT_NEAR(rating_of(ids[0]), 1000, 1e-9);
  EXPECT_NEAR(rating_of(ids[1]), before, 2);

  options.anchor = ids[1];
  options.anchor_rating = 1200;
  EXPECT_NEAR(rating_of(ids[1]), 1200, 1e-9);
}

TEST_F(BoardsTest, SaysWhyTheAnchorIsNotTheOneThatWasSet) {
  play(ids[0], ids[1], 1, 1);
  const auto note_on = [&](const std::string& anchor) {
    options.anchor = anchor;
    return note_on_anchor(*fit(), *roster.current(), anchor).value_or("none");
  };
  EXPECT_EQ(note_on(""), "none");
  EXPECT_EQ(note_on(ids[2]), ids[0] + " is the anchor until " + ids[2] + " has a vote.");
  EXPECT_THAT(note_on(ids[1] + "x"), HasSubstr("did you mean '" + ids[1] + "'?"));
  EXPECT_EQ(note_on(ids[1]), "none");
}

TEST_F(BoardsTest, OneVoterCannotOutweighAFewOthers) {
  play(ids[1], ids[0], 50, 0);
  play(ids[1], ids[0], 0, 500, "keen");
  EXPECT_GT(rating_of(ids[1]), 1100);  // 50 to 25
}

TEST_F(BoardsTest, AVoidedVoterStaysVoidedWhenForgottenAndCanBeRestored) {
  play(ids[1], ids[0], 6, 4);
  const double honest = rating_of(ids[1]);
  play(ids[1], ids[0], 0, 20, "troll");
  const std::string voter_id = void_voter(*database, "troll", true).id;
  EXPECT_EQ(forget_user(*database, "troll", clock.now()).conversations, 20);
  EXPECT_EQ(rating_of(ids[1]), honest);
  void_voter(*database, voter_id, false);
  EXPECT_EQ(fit()->votes, 30);
}

TEST_F(BoardsTest, AVoidedVoterWhoIsForgottenComesBackVoidedUnderANewId) {
  play(ids[0], ids[1], 1, 0, "troll");
  const std::string old_id = void_voter(*database, "troll", true).id;
  forget_user(*database, "troll", clock.now());
  play(ids[0], ids[1], 5, 0, "troll");
  play(ids[0], ids[1], 2, 0, "ada");
  EXPECT_EQ(fit()->votes, 2);
  EXPECT_NE(void_voter(*database, "troll", false).id, old_id);
  forget_user(*database, "troll", clock.now());
  play(ids[0], ids[1], 1, 0, "troll");
  EXPECT_EQ(fit()->votes, 8);
}

TEST_F(BoardsTest, ADeveloperAndAUserOfOneNameAreTwoVoters) {
  const std::string user = store::enrol_voter(*database, "dee");
  const std::string developer = store::enrol_voter(*database, "dee", store::VoterKind::Developer);
  EXPECT_NE(user, developer);
  EXPECT_THAT([&] { void_voter(*database, "dee", true); },
              fails_with(ErrorKind::Invalid, developer + " for the developer"));
  forget_user(*database, "dee", clock.now());
  EXPECT_EQ(void_voter(*database, "dee", true).id, developer);
}

TEST_F(BoardsTest, VoidingAndRestoringLeavesEveryRatingAsItWas) {
  play(ids[0], ids[1], 3, 9, "ada");
  play(ids[1], ids[2], 6, 4);
  const double before = rating_of(ids[2]);
  void_voter(*database, "ada", true);
  EXPECT_EQ(note_on_anchor(*fit(), *roster.current(), ""),
            ids[1] + " is the anchor until " + ids[0] + " has a vote.");
  void_voter(*database, "ada", false);
  EXPECT_EQ(rating_of(ids[2]), before);
}

TEST_F(BoardsTest, SubmittersVotesStandInUntilOthersHaveRatedEitherModel) {
  const store::BattleRow theirs{
      .model_a = ids[0], .model_b = ids[1], .ranking = store::Ranking::BySubmitter};
  vote(theirs, Winner::A, 20, "dee");
  play(ids[2], ids[3], 3, 2);
  EXPECT_EQ(fit()->votes, 25);
  EXPECT_TRUE(fit()->counts(theirs));
  EXPECT_THAT(fit_notes().dump(), HasSubstr("stand in"));
  EXPECT_NEAR(rating_of(ids[2]), options.anchor_rating, 1e-9);
  EXPECT_EQ(boards.leaderboard(Board::People)->select({}).front()->entry->id(), ids[2]);
  play(ids[1], ids[2], 0, 1);
  EXPECT_EQ(fit()->votes, 6);
  EXPECT_FALSE(fit()->counts(theirs));
}

TEST_F(BoardsTest, ADevelopersEarlierVotesBecomeStandInsWhenTheySubmit) {
  play(ids[0], ids[1], 3, 2);
  play(ids[0], ids[1], 0, 20, "dee");
  database->run("UPDATE voters SET developer = user_id, user_id = NULL WHERE user_id = 'dee'");
  const auto before = fit();
  EXPECT_EQ(before->votes, 25);
  deploy_for("dee");
  EXPECT_TRUE(fitter.is_behind());
  EXPECT_EQ(fit()->votes, 5);
  EXPECT_NE(fit()->voided, before->voided);  // so verdicts are tested again
  EXPECT_FALSE(fit()->counts(store::voted_battles(*database, 24, 1).at(0)));
  EXPECT_FALSE(fitter.is_behind());
}

TEST_F(BoardsTest, AnOpenerPastItsLimitLosesItsOwnOldestTexts) {
  const auto open_as = [&](const char* opener) {
    clock.advance(Seconds(1));
    std::string id = open(*database, {.opened_by = opener}, opener);
    store::limit_texts(*database, opener, 350);  // room for two
    return id;
  };
  const auto is_kept = [&](const std::string& id) {
    return store::find_battle_texts(*database, id).has_value();
  };
  const std::vector battles{open_as("bo"), open_as("ada"), open_as("ada"), open_as("ada")};
  EXPECT_THAT(battles | std::views::transform(is_kept) | std::ranges::to<std::vector>(),
              ElementsAre(true, false, true, true));

  forget_user(*database, "ada", clock.now());
  const std::vector later{open_as("ada"), open_as("ada")};
  EXPECT_TRUE(std::ranges::all_of(later, is_kept));
}

TEST_F(BoardsTest, AUserCanBeForgottenByVoterId) {
  play(ids[0], ids[1], 2, 1, "ada");
  EXPECT_EQ(forget_user(*database, store::find_voter(*database, "ada").value().id, clock.now())
                .conversations,
            3);
  EXPECT_FALSE(store::find_voter(*database, "ada"));
}

TEST_F(BoardsTest, OldConversationsGoAndTheirVotesStay) {
  play(ids[0], ids[1], 3, 0);
  clock.advance(Seconds(10));
  play(ids[0], ids[1], 1, 0);
  delete_conversations_before(*database, clock.now());
  std::vector<bool> are_kept;
  for (const store::BattleRow& battle : store::voted_battles(*database, 0, 10)) {
    are_kept.push_back(store::find_battle_texts(*database, battle.id).has_value());
  }
  EXPECT_THAT(are_kept, ElementsAre(false, false, false, true));
}

TEST_F(BoardsTest, UnrankedVotesAndThoseOfJudgesStayOffThePeoplesBoard) {
  vote({.model_a = ids[0], .model_b = ids[1]}, Winner::BothBad, 1);
  vote({.model_a = ids[0], .model_b = ids[1], .ranking = store::Ranking::OwnModel}, Winner::A, 2);
  vote({.judge = "big", .model_a = ids[0], .model_b = ids[1]}, Winner::A, 4);
  EXPECT_EQ(fit()->votes, 1);
  EXPECT_EQ(fit(Board::Auto)->votes, 4);
  const auto board = boards.leaderboard(Board::People);
  const Json& row = board->row_of(record(ids[0])).fields;
  EXPECT_EQ(row.at("win_ratio"), 0.5);
  EXPECT_EQ(row.at("thumbs_down"), 1);
}

TEST_F(BoardsTest, LengthControlTakesAwayWhatLengthAloneWon) {
  for (const auto& [length, times] : {std::pair(400, 90), {100, 30}}) {
    const store::BattleRow battle{
        .model_a = ids[1], .model_b = ids[0], .length_a = length, .length_b = 500 - length};
    vote(battle, length == 400 ? Winner::A : Winner::B, times * 9 / 10);
    vote(battle, length == 400 ? Winner::B : Winner::A, times / 10);
  }
  EXPECT_GT(rating_of(ids[1]), 1130);
  options.length_control = true;
  EXPECT_NEAR(rating_of(ids[1]), 1000, 25);
  EXPECT_THAT(fit_notes().dump(), HasSubstr("twice as long"));
}

TEST_F(BoardsTest, GroupsThatNeverMetAreReportedApartAndThenBridged) {
  play(ids[0], ids[1], 60, 50, "ada");
  play(ids[2], ids[3], 60, 50, "bo");
  EXPECT_THAT(fit_notes(), ElementsAre(HasSubstr("only 2 voters"), HasSubstr("2 groups")));
  const auto board = boards.leaderboard(Board::People);
  const Json apart =
      compare(board->snapshot(), board->row_of(record(ids[0])), board->row_of(record(ids[2])));
  EXPECT_TRUE(apart.at("preference").is_null());
  EXPECT_THAT(apart.at("not_measured").at("preference"), HasSubstr("no chain"));

  const Field now = field();
  Random random(1);
  int bridges = 0;
  for (int draw = 0; draw < 200; ++draw) {
    const Entrants pair = now.draw_pair(now.entrants(), random);
    if ((pair[0]->id() < ids[2]) != (pair[1]->id() < ids[2])) ++bridges;
  }
  EXPECT_GT(bridges, 180);  // two thirds by chance
}

TEST_F(BoardsTest, HistoryGrowsWithTheLogarithmOfBattles) {
  play(ids[0], ids[1], 500, 500);
  for (int round = 0; round < 30; ++round) {
    clock.advance(Seconds(1));
    fit();
    play(ids[0], ids[1], 1, 1);
  }
  const Json history =
      describe_history(store::rating_history(*database, "people", ids[1]), *fit(), ids[1]);
  EXPECT_THAT(history.size(), testing::AllOf(testing::Ge(2), testing::Le(4)));
  EXPECT_EQ(history.front().at("num_battles"), 1000);
  EXPECT_EQ(history.back().at("num_battles"), 1060);
}

TEST_F(BoardsTest, ThroughputComesWithItsHardware) {
  for (const auto& [id, gpu] : {std::pair(ids[0], "A100"), {ids[1], "L40S"}, {ids[2], "L40S"}}) {
    store::save_outcome(*database, id, {.hardware = submission::Hardware{.gpu = gpu, .gpus = 1}});
  }
  const auto board = boards.leaderboard(Board::People);
  const auto same_hardware = [&](int a, int b) {
    return compare(board->snapshot(), board->row_of(record(ids[a])), board->row_of(record(ids[b])))
        .at("same_hardware");
  };
  EXPECT_EQ(same_hardware(0, 1), false);
  EXPECT_EQ(same_hardware(1, 2), true);
  EXPECT_EQ(board->select({.hardware = "l40s"}).size(), 2);
}

TEST(Snapshot, KeepsLeadsOverTheFeaturedAndNeverUnderstatesTheRest) {
  constexpr int kModels = kMaxFeatured + 6;
  CountedVotes counted{.counts = std::vector<BattleCounts>(kModels)};
  for (int model = 0; model < kModels; ++model) {
    counted.model_ids.push_back(fmt::format("m{:03}", model));
    for (int other = 0; other < model; ++other) {
      counted.votes.push_back({model, other, (model + other) % 4 == 0 ? 0.F : 1.F});
    }
  }
  Snapshot exact = fit_board(counted, {}, {}, {});
  exact.fitted = Time();
  const Snapshot stored = decode_snapshot(encode_snapshot(exact));
  ASSERT_EQ(stored.featured.size(), kMaxFeatured);
  for (const stats::Vote& vote : counted.votes) {
    const double error = exact.ratings.lead(vote.a, vote.b)->se;
    if (const auto met = stored.head_to_head(vote.a, vote.b)) {
      ASSERT_NEAR(stored.ratings.lead(vote.a, vote.b)->se, error, 1e-3);
      ASSERT_EQ(met->wins, vote.score);
    } else {
      ASSERT_GE(stored.ratings.lead(vote.a, vote.b)->se, error);
    }
  }
}

}  // namespace
}  // namespace paddock::arena
