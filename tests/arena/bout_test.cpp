#include "arena/bout.h"

#include "arena/asking.h"
#include "arena/fixture.h"
#include "arena/outcomes.h"
#include "gateway/breaker.h"
#include "protocol/chat_fields.h"

namespace paddock::arena {
namespace {

using store::Ranking;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// The first two are Ada's, and are drawn first. Bo's is there to replace one.
class BoutTest : public ArenaFixture {
 protected:
  BoutTest() { ids.push_back(deploy_for("bo")); }

  Bout make_bout() {
    const auto ask = [this](const Entrants& entrants, const Attempt*) {
      std::vector<Attempt> attempts;
      for (const RosterEntry* entrant : entrants) {
        const auto script = scripts.find(entrant->id());
        attempts.push_back(script != scripts.end() ? script->second : Attempt{.reply = "Hi"});
        attempts.back().entrant = entrant;
      }
      return attempts;
    };
    return {ask, now.emplace(field()), outages, request, 0};
  }

  Entrants pair(int first, int second) const {
    return {now->roster().find(ids[first]), now->roster().find(ids[second])};
  }

  static Attempt failure(ErrorKind kind) {
    return {.result = Attempt::Result::Failed, .error = Error(kind, "no")};
  }

  std::vector<std::string> ids = deploy_all(2);
  std::map<std::string, Attempt> scripts;
  BattleRequest request;
  Outages outages;
  std::optional<Field> now;
};

TEST_F(BoutTest, ASideWithoutAReplyIsReplacedAndLosesToAnotherOwnersModel) {
  for (const Attempt& attempt :
       {failure(ErrorKind::Invalid), failure(ErrorKind::Busy), failure(ErrorKind::Unavailable),
        Attempt{.result = Attempt::Result::TimedOut}, Attempt{.reply = " \n"}}) {
    scripts[ids[0]] = attempt;
    Bout bout = make_bout();
    const Bout::Sides sides = bout.among(pair(0, 1));
    EXPECT_EQ(battle_row(request, now->roster(), bout, sides).ranking, Ranking::Ranked);
    EXPECT_THAT(sides, testing::Each(testing::Field(&Side::reply, "Hi")));
    const auto rows = forfeit_rows(request, now->roster(), bout);
    ASSERT_EQ(rows.size(), 1);
    EXPECT_EQ(std::tie(rows[0].model_a, rows[0].model_b), std::tie(ids[2], ids[0]));
    EXPECT_EQ(bout.reliability().at(ids[0]).failed, 1);
  }
}

TEST_F(BoutTest, AnExcusedSideLosesNothing) {
  scripts[ids[0]] = failure(ErrorKind::Busy);
  scripts[ids[0]].is_excused = true;
  Bout bout = make_bout();
  bout.among(pair(0, 1));
  EXPECT_THAT(bout.forfeits(), IsEmpty());
  EXPECT_THAT(bout.to_bench(false), IsEmpty());
  EXPECT_EQ(bout.reliability().at(ids[0]).excused, 1);
}

TEST_F(BoutTest, ForfeitsStandWithoutABattleUnlessNobodyAnswered) {
  for (const std::string& id : ids) scripts[id] = failure(ErrorKind::Invalid);
  Bout refused = make_bout();
  EXPECT_THAT([&] { refused.among(pair(0, 1)); }, fails_with(ErrorKind::Invalid, "no two models"));
  EXPECT_THAT(refused.forfeits(), IsEmpty());

  scripts.erase(ids[1]);
  Bout lone = make_bout();
  EXPECT_THROW(lone.among(pair(0, 1)), Error);
  EXPECT_EQ(lone.forfeits().size(), 2);
}

TEST_F(BoutTest, ABlankThatNobodyCanReplaceIsShownAndLosesOnce) {
  submissions.change(ids[2], submission::Change::Deactivate, "bo");
  scripts[ids[0]] = {};
  Bout bout = make_bout();
  const Bout::Sides sides = bout.among(pair(0, 1));
  EXPECT_THAT(sides, UnorderedElementsAre(testing::Field(&Side::reply, ""),
                                          testing::Field(&Side::reply, "Hi")));
  EXPECT_EQ(battle_row(request, now->roster(), bout, sides).ranking, Ranking::Forfeited);
  EXPECT_EQ(bout.forfeits().size(), 1);
}

TEST_F(BoutTest, ADevelopersVoteOrForfeitIsRankedByTheirStake) {
  const auto ranking = [&](const access::Caller& caller, int first, int second) {
    request.caller = caller;
    Bout bout = make_bout();
    return battle_row(request, now->roster(), bout, bout.among(pair(first, second))).ranking;
  };
  const auto developer = [](const char* owner) {
    return access::Caller{.owner = owner, .role = access::Role::Developer};
  };
  EXPECT_EQ(ranking(developer("ada"), 0, 2), Ranking::OwnModel);
  EXPECT_EQ(ranking(developer("ada"), 0, 1), Ranking::BySubmitter);
  EXPECT_EQ(ranking(developer("bo"), 0, 1), Ranking::BySubmitter);
  EXPECT_EQ(ranking(developer("cy"), 0, 2), Ranking::Ranked);
  EXPECT_EQ(ranking({.owner = "ada", .role = access::Role::Admin}, 0, 2), Ranking::Ranked);

  request.caller = developer("bo");
  scripts[ids[0]] = failure(ErrorKind::Invalid);
  Bout bout = make_bout();
  bout.among(pair(0, 2));
  EXPECT_THAT(forfeit_rows(request, now->roster(), bout),
              ElementsAre(testing::Field(&store::BattleRow::ranking, Ranking::OwnModel)));
  EXPECT_THAT(bout.to_bench(true), IsEmpty());
}

TEST_F(BoutTest, OnlyALocalModelOnACrowdedMachineIsExcusedForBeingSlow) {
  const auto all = roster.current();
  const RosterEntry& local = *all->find(ids[0]);
  auto record = std::make_shared<submission::Record>();
  record->spec.kind = submission::Kind::Endpoint;
  const RosterEntry remote{.record = record};
  const auto is_excused = [&](const RosterEntry& late, const Attempt& opponent, int requests,
                              int of_owner = 0) {
    return is_crowded_out(*all, late, &opponent, Seconds(30), {requests, of_owner});
  };
  EXPECT_TRUE(is_excused(local, {.entrant = &remote}, 20));
  EXPECT_TRUE(is_excused(local, {.entrant = &local, .took = Seconds(12)}, 20));
  EXPECT_FALSE(is_excused(local, {.entrant = &local, .took = Seconds(2)}, 20));
  EXPECT_FALSE(is_excused(local, {.entrant = &remote}, 1));
  EXPECT_FALSE(is_excused(local, {.entrant = &remote}, 20, 19));
  EXPECT_FALSE(is_excused(remote, {.entrant = &remote}, 20));
}

TEST_F(BoutTest, AnOutageCostsAFewForfeitsAndTheFirstReplyAfterItDoesNotCount) {
  submissions.change(ids[2], submission::Change::Deactivate, "bo");
  scripts[ids[0]] = failure(ErrorKind::Invalid);
  size_t forfeits = 0;
  for (int battle = 0; battle < 10; ++battle) {
    Bout bout = make_bout();
    EXPECT_THAT([&] { bout.among(pair(0, 1)); }, fails_with(ErrorKind::Unavailable, "no two"));
    forfeits += bout.forfeits().size();
    bout.report_to(outages);
  }
  EXPECT_EQ(forfeits, Outages::kMaxForfeitsInARow);

  scripts.clear();
  for (const Ranking ranking : {Ranking::AfterOutage, Ranking::Ranked}) {
    Bout bout = make_bout();
    const Bout::Sides sides = bout.among(pair(0, 1));
    EXPECT_EQ(battle_row(request, now->roster(), bout, sides).ranking, ranking);
    bout.report_to(outages);
  }
}

TEST_F(BoutTest, TheErrorNamesTheTimeout) {
  for (const std::string& id : ids) scripts[id] = {.result = Attempt::Result::TimedOut};
  Bout bout = make_bout();
  EXPECT_THAT([&] { bout.among(pair(0, 1)); },
              fails_with(ErrorKind::Unavailable, "battle_timeout"));
}

TEST_F(BoutTest, KeepsTheRepliesAsWritten) {
  scripts[ids[0]] = scripts[ids[1]] = {.reply = "I am Qwen."};
  Bout bout = make_bout();
  const Bout::Sides sides = bout.among(pair(0, 1));
  EXPECT_EQ(sides[0].reply, "I am [name].");
  EXPECT_EQ(texts_to_keep({}, sides).reply_a, "I am Qwen.");
}

TEST(PaceSetter, IsASideThatReplied) {
  std::vector<Attempt> done{{.result = Attempt::Result::Failed}, {.reply = " "}};
  EXPECT_EQ(pace_setter(done, nullptr), nullptr);
  done.push_back({.reply = "Hi"});
  EXPECT_EQ(pace_setter(done, nullptr), &done.back());
}

TEST(WasTurnedAway, ByAnOpenBreakerButNotByAnEndpointThatQuotesIt) {
  gateway::Breaker breaker(0);
  breaker.fail(Seconds(0), Error(ErrorKind::Unavailable, "no"));
  const std::string refusal = breaker.refusal(Seconds(0)).what();
  EXPECT_TRUE(was_turned_away("m", {ErrorKind::Unavailable, "model m: " + refusal}));
  EXPECT_FALSE(was_turned_away("m", {ErrorKind::Busy, "model m: the endpoint x: " + refusal}));
}

TEST(TextsToKeep, AreBoundedAsTheyAreStored) {
  const std::string escaped(15'000, '\x01');
  const chat::Conversation said{.memory = escaped,
                                .prompt = escaped,
                                .messages = std::vector<chat::Message>(80, {.text = escaped})};
  const store::BattleTexts kept =
      texts_to_keep(said, {Side{.written = escaped}, Side{.written = escaped}});
  EXPECT_LT(
      dump_json(Json::array({protocol::to_json(kept.conversation), kept.reply_a, kept.reply_b}))
          .size(),
      100'000);
}

TEST(TimeAllowed, GrowsWithTheOpponentsUpToALimit) {
  EXPECT_EQ(time_allowed(Seconds(30), Seconds(1)), Seconds(30));
  EXPECT_EQ(time_allowed(Seconds(30), Seconds(25)), Seconds(50));
  EXPECT_EQ(time_allowed(Seconds(30), Seconds(80)), Seconds(90));
  EXPECT_EQ(time_allowed(Seconds(30), std::nullopt), Seconds(90));
}

TEST(TextsToKeep, AreWholeIfShortAndElseThePersonaAndTheNewestMessages) {
  chat::Conversation said{.memory = "A cat.",
                          .messages = {{chat::Role::System, "Be kind."}, {.text = "Hi"}}};
  EXPECT_EQ(texts_to_keep(said, {}).conversation, said);

  const std::string huge(1'000'000, 'x');
  said.memory = said.prompt = said.bot_name = huge;
  said.messages.resize(100'000);
  said.messages.push_back({.text = huge});
  said.messages.push_back({.text = "And?"});
  const store::BattleTexts kept =
      texts_to_keep(said, {Side{.written = huge}, Side{.written = "Yes"}});
  const chat::Conversation& left = kept.conversation;
  EXPECT_EQ(left.messages.front().text, "Be kind.");
  EXPECT_EQ(left.messages.back().text, "And?");
  EXPECT_LT(left.messages.size(), 1500);
  size_t bytes = (left.memory + left.prompt + left.bot_name + kept.reply_a).size();
  for (const chat::Message& message : left.messages) bytes += message.text.size();
  EXPECT_LT(bytes, 100'000);
}

}  // namespace
}  // namespace paddock::arena
