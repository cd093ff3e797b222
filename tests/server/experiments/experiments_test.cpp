#include <gmock/gmock.h>

#include "server/arena/voters.h"
#include "server/experiments/input.h"
#include "server/experiments/queue.h"
#include "server/experiments/report.h"
#include "server/experiments/traffic.h"
#include "server/experiments/turn.h"
#include "server/lifecycle/aliases.h"
#include "server/lifecycle/fixture.h"

namespace paddock::experiments {
namespace {

using store::Service;
using submission::Change;
using submission::Status;
using testing::HasSubstr;

class Experiments : public lifecycle::LifecycleFixture {
 protected:
  void add(const std::string& name, const Json& fields = Json::object()) {
    Json body{{"name", name}, {"arms", Json::array({first, second})}, {"metric", "thumbs"}};
    body.update(fields);
    queue.add(read_experiment(body), "ada");
  }

  // Serves users until each arm has had so many, and has each report what `values` gives its arm.
  void serve(const std::string& id, std::vector<int> users, const std::string& event,
             const std::vector<std::vector<double>>& values, Service service = Service::Answered) {
    const store::Experiment experiment = get_experiment(*database, id);
    database->transact([&](store::Sql& sql) {
      while (std::ranges::max(users) > 0) {
        const std::string user = fmt::format("user-{}", ++next_user);
        const size_t arm = choose_arm(sql, gate, experiment, user);
        if (users[arm]-- <= 0) continue;
        enrol(sql, experiment, user, service);
        if (service != Service::Waiting) count_requests(sql, experiment, user, service);
        for (const double value : values[arm]) {
          report_event(sql, experiment,
                       {fmt::format("{}-{}", user, ++next_event), user, event, value});
        }
      }
    });
  }

  Json report(const std::string& id) {
    return report_experiment(*database, get_experiment(*database, id), clock.now());
  }

  size_t arm_of(const std::string& id, const std::string& user) {
    return choose_arm(*database, gate, get_experiment(*database, id), user);
  }

  lifecycle::Gate gate;
  ExperimentQueue queue{*database, submissions, gate, clock};
  std::string first = deploy();
  std::string second = deploy();
  int next_user = 0;
  int next_event = 0;
};

TEST_F(Experiments, ArmsAreProtectedWhileTheirsRunsAndThenAsBefore) {
  const std::string kept = deploy();
  submissions.change(kept, Change::Protect, "ada");
  submissions.change(second, Change::Deactivate, "ada");
  add("one", {{"arms", {first, second, kept, first}}});
  for (const std::string& id : {first, second, kept})
    EXPECT_EQ(record(id).status, Status::Protected);
  queue.stop("one", "ada");
  EXPECT_EQ(record(first).status, Status::Deployed);
  EXPECT_EQ(record(second).status, Status::Inactive);
  EXPECT_EQ(record(kept).status, Status::Protected);
  EXPECT_THAT(log_of(first).back(), HasSubstr("experiment one"));
}

TEST_F(Experiments, AnArmThatAnAliasNowNeedsStaysDeployed) {
  submissions.change(second, Change::Deactivate, "ada");
  add("one");
  lifecycle::AliasEditor{*database, clock, "ada"}.set("production", second);
  queue.stop("one", "ada");
  EXPECT_EQ(record(second).status, Status::Deployed);
}

TEST_F(Experiments, TheyRunOneAtATimeAndOneThatLostAnArmIsPassedOver) {
  const std::string third = deploy();
  add("one", {{"max_days", 1}});
  add("two", {{"arms", Json::array({first, third})}});
  add("three");
  EXPECT_EQ(report("three")["queue_position"], 2);
  EXPECT_EQ(record(third).status, Status::Deployed);
  EXPECT_TRUE(store::is_awaited_arm(*database, third));

  submissions.change(third, Change::Teardown, "ada");
  clock.advance(std::chrono::hours(24));
  queue.advance();
  EXPECT_EQ(report("one")["end_reason"], "it ran for 1 day");
  EXPECT_EQ(report("two")["status"], "cancelled");
  EXPECT_EQ(report("three")["status"], "running");
  EXPECT_FALSE(store::is_awaited_arm(*database, third));
  queue.stop("three", "ada");
  EXPECT_EQ(record(first).status, Status::Deployed);
}

TEST_F(Experiments, DeactivatingAnArmEndsItsExperiment) {
  add("one");
  submissions.change(second, Change::Deactivate, "ada");
  queue.advance();
  EXPECT_THAT(report("one")["end_reason"].get<std::string>(), HasSubstr(second + " is inactive"));
  EXPECT_EQ(record(second).status, Status::Inactive);
}

TEST_F(Experiments, UsersAreSplitByWeightAndStickToTheirArm) {
  add("one", {{"weights", {80, 20}}});
  const store::Experiment experiment = get_experiment(*database, "one");
  int treated = 0;
  for (int user = 0; user < 5000; ++user) {
    treated += static_cast<int>(choose_arm(*database, gate, experiment, std::to_string(user)));
  }
  EXPECT_NEAR(treated, 1000, 170);  // six standard deviations
  for (int user = 0; user < 30; ++user) {
    EXPECT_EQ(arm_of("one", std::to_string(user)),
              choose_arm(*database, gate, experiment, std::to_string(user)));
  }
}

TEST_F(Experiments, AVerdictEndsItAndTheWinnerThenAnswersEverybody) {
  add("one");
  serve("one", {10, 10}, "thumbs", {{0, 1}, {1}});
  queue.advance();
  EXPECT_EQ(report("one")["verdict"], "undecided");
  serve("one", {30, 30}, "thumbs", {{0}, {1}});
  queue.advance();
  const Json result = report("one");
  EXPECT_EQ(result["status"], "finished");
  EXPECT_EQ(result["winner"], "B");
  EXPECT_EQ(result["arms"][1]["effect"]["difference"], 0.875);
  EXPECT_EQ(result["history"].size(), 2);
  for (const char* user : {"a", "b", "c", "d", "e", "f"}) EXPECT_EQ(arm_of("one", user), 1);
}

TEST_F(Experiments, TheUserIsTheUnitHoweverManyEventsThereAre) {
  add("one");
  serve("one", {25, 24}, "thumbs", {{0}, {0}});
  serve("one", {0, 1}, "thumbs", {{}, std::vector<double>(500, 1)});
  EXPECT_EQ(report("one")["arms"][1]["mean"], 0.04);
  EXPECT_EQ(report("one")["verdict"], "undecided");
}

TEST_F(Experiments, FewerRetriesWinAndUsersWithoutEventsCountAsNone) {
  add("one", {{"metric", "retry"}});
  serve("one", {30, 30}, "retry", {{}, {1, 1}});
  serve("one", {2, 2}, "return_visit", {{1, 1, 1}, {0}});
  const Json result = report("one");
  EXPECT_EQ(result["winner"], "A");
  EXPECT_EQ(result["arms"][1]["mean"], 60.0 / 32);
  EXPECT_EQ(result["other_metrics"][0]["arms"][0]["mean"], 2.0 / 32);
  EXPECT_EQ(result["other_metrics"][0]["arms"][1]["mean"], 0);
}

TEST_F(Experiments, ABrokenSplitWithholdsTheWinner) {
  add("unserved");
  serve("unserved", {200, 40}, "thumbs", {{0}, {1}});
  queue.advance();
  EXPECT_EQ(report("unserved")["verdict"], "broken_split");
  EXPECT_EQ(report("unserved")["winner"], nullptr);

  add("unreported");
  serve("unreported", {100, 100}, "thumbs", {{1}, {}});
  EXPECT_THAT(report("unreported")["summary"].get<std::string>(),
              HasSubstr("100 : 0 users reported thumbs"));
}

TEST_F(Experiments, AFailedUserCountsAsTheWorstWhateverTheUserReports) {
  add("one");
  serve("one", {20, 20}, "thumbs", {{1}, {1}});
  serve("one", {3, 0}, "thumbs", {{0}, {}});
  serve("one", {0, 1}, "thumbs", {{}, {1}}, Service::Error);
  serve("one", {0, 2}, "retry", {{}, {1, 1, 1}}, Service::Blank);
  queue.advance();
  const Json result = report("one");
  const Json& arm = result["arms"][1];
  EXPECT_EQ(arm["users"], 23);
  EXPECT_EQ(arm["failures"], Json({{"error", 1}, {"blank", 2}, {"slow", 0}}));
  EXPECT_EQ(arm["mean_answered"], 1);
  EXPECT_EQ(arm["effect"]["difference"], 0);
  EXPECT_EQ(result["other_metrics"][0]["arms"][1]["mean"], 3 * 3.0 / 23);
  EXPECT_THAT(result["summary"].get<std::string>(), HasSubstr("B failed 3 of its 23 requests"));
  EXPECT_EQ(result["history"][0]["arms"], result["arms"]);
}

TEST_F(Experiments, AnArmThatFailsManyLosesEvenBeforeAnyEvent) {
  add("one", {{"metric", "return_visit"}});
  serve("one", {25, 0}, "", {{}, {}}, Service::Slow);
  serve("one", {0, 25}, "", {{}, {}});
  EXPECT_EQ(report("one")["winner"], "B");
}

TEST_F(Experiments, UsersWhoStillWaitGiveNoArmTheWin) {
  add("one", {{"metric", "retry"}});
  serve("one", {40, 40}, "retry", {{}, {}});
  serve("one", {40, 0}, "retry", {{1}, {}});
  serve("one", {0, 40}, "retry", {{}, {}}, Service::Waiting);
  const Json result = report("one");
  EXPECT_EQ(result["arms"][1]["waiting"], 40);
  EXPECT_LT(result["arms"][1]["effect"]["hi95"], 0);
  EXPECT_EQ(result["verdict"], "undecided");
}

TEST_F(Experiments, ATurnRecordsHowTheArmServedTheUser) {
  add("one", {{"max_wait_seconds", 10}});
  const auto service_after = [&](const std::function<void(ExperimentTurn&)>& events) {
    const std::string user = std::to_string(++next_user);
    ExperimentTurn turn(*database, clock, get_experiment(*database, "one"), user);
    events(turn);
    return store::find_service(*database, "one", user);
  };
  const auto reply_of = [](const char* text) { return protocol::Reply{.candidates = {{text}}}; };
  EXPECT_EQ(service_after([](auto&) {}), Service::Waiting);
  EXPECT_EQ(service_after([&](auto& turn) { turn.on_reply(reply_of("Hi")); }), Service::Answered);
  EXPECT_EQ(service_after([&](auto& turn) { turn.on_reply(reply_of(" \u200b")); }), Service::Blank);
  EXPECT_EQ(service_after([](auto& turn) { turn.on_hang_up(); }), Service::Slow);

  const auto after_text = [&](int pause, void (ExperimentTurn::*event)()) {
    return service_after([&](ExperimentTurn& turn) {
      turn.on_delta({.text = "Hi"});
      clock.advance(Seconds(pause));
      (turn.*event)();
    });
  };
  EXPECT_EQ(after_text(1, &ExperimentTurn::on_error), Service::Error);
  EXPECT_EQ(after_text(1, &ExperimentTurn::on_hang_up), Service::Answered);
  EXPECT_EQ(after_text(3, &ExperimentTurn::on_hang_up), Service::Slow);
  EXPECT_EQ(after_text(9, &ExperimentTurn::on_wait), Service::Answered);
  EXPECT_EQ(after_text(11, &ExperimentTurn::on_wait), Service::Slow);
}

TEST_F(Experiments, AStreamThatDripsIsSlowAndALongOneIsNot) {
  add("one");
  const auto stop_after = [&](int pieces, const char* text, int pause,
                              store::Experiment experiment) {
    const std::string user = std::to_string(++next_user);
    ExperimentTurn turn(*database, clock, std::move(experiment), user);
    for (; pieces > 0; --pieces) {
      clock.advance(Seconds(pause));
      turn.on_delta({.text = text});
    }
    turn.on_hang_up();
    return store::find_service(*database, "one", user);
  };
  store::Experiment experiment = get_experiment(*database, "one");
  EXPECT_EQ(stop_after(3, "a", 29, experiment), Service::Slow);
  EXPECT_EQ(stop_after(90, "word ", 1, experiment), Service::Answered);
  experiment.max_wait.reset();
  EXPECT_EQ(stop_after(1, "At last", 90, experiment), Service::Answered);
}

TEST_F(Experiments, AFailureWeighsByItsShareUnlessItCameLastAndNoneComesAfterTheEnd) {
  add("one");
  const store::Experiment experiment = get_experiment(*database, "one");
  const size_t own = arm_of("one", "ada");
  const auto arm = [&]() -> Json { return report("one")["arms"][own]; };
  enrol(*database, experiment, "ada", Service::Waiting);
  report_event(*database, experiment, {"event", "ada", "thumbs", 1});
  count_requests(*database, experiment, "ada", Service::Blank, 4);
  enrol(*database, experiment, "ada", Service::Answered);
  EXPECT_EQ(arm()["mean"], 0);
  count_requests(*database, experiment, "ada", Service::Answered);
  EXPECT_EQ(arm()["mean"], 0.75);
  queue.stop("one", "ada");
  count_requests(*database, experiment, "ada", Service::Error);
  EXPECT_EQ(store::find_service(*database, "one", "ada"), Service::Answered);
  EXPECT_EQ(arm()["requests"], 5);
  EXPECT_EQ(arm()["failed_requests"], 1);
}

TEST_F(Experiments, ARenewalPausesThemAndEndsNone) {
  const auto score = [&](const std::string& id, bool is_stale, double lower_bound = 1) {
    store::save_outcome(*database, id,
                        {.safety = submission::SafetyResult{.friendly = {.lower = lower_bound},
                                                            .stale = is_stale}});
  };
  const auto now = [&](const char* id) {
    queue.advance();
    store::Experiment experiment = get_experiment(*database, id);
    note_pause(*database, gate, experiment);
    return experiment;
  };
  add("one");
  add("two");
  gate.threshold = 0.9;
  score(first, true);
  score(second, false);
  const store::Experiment paused = now("one");
  EXPECT_TRUE(paused.is_paused);
  for (const char* user : {"a", "b", "c", "d", "e", "f"}) {
    EXPECT_EQ(choose_arm(*database, gate, paused, user), 1);
    enrol(*database, paused, user, Service::Answered);
  }
  EXPECT_EQ(report("one")["users"], 0);
  queue.stop("one", "ada");
  EXPECT_TRUE(now("two").is_paused);
  score(first, false);
  EXPECT_TRUE(now("two").counts_users());
  score(first, false, 0.5);
  EXPECT_EQ(now("two").status, store::Experiment::Status::Finished);
}

TEST_F(Experiments, OneThatHasEndedReportsTheWinnerThatItEndedWith) {
  add("one");
  serve("one", {20, 20}, "thumbs", {{0, 1}, {1, 0}});
  queue.stop("one", "ada");
  database->run("UPDATE experiments SET winner = 1");
  const Json result = report("one");
  EXPECT_EQ(result["verdict"], "winner");
  EXPECT_EQ(result["winner"], "B");
  EXPECT_THAT(result["summary"].get<std::string>(), HasSubstr("wins after 40 users"));
}

TEST_F(Experiments, AnEventCountsOnceAndOnlyForAUserWhoWasAssigned) {
  add("one");
  const store::Experiment experiment = get_experiment(*database, "one");
  const auto send = [&](double value) {
    return report_event(*database, experiment, {"event", "ada", "thumbs", value});
  };
  EXPECT_TRUE(send(1).why_not_counted);
  enrol(*database, experiment, "ada", Service::Waiting);
  EXPECT_THAT(send(1), testing::FieldsAre(false, std::nullopt));
  EXPECT_THAT(send(1), testing::FieldsAre(true, std::nullopt));
  EXPECT_THAT([&] { send(0); }, fails_with(ErrorKind::Invalid, "other content"));
}

TEST_F(Experiments, ForgettingAUserKeepsTheResultAndNotTheId) {
  add("one");
  serve("one", {1, 1}, "thumbs", {{1, 0}, {1}});
  const Json before = report("one");
  EXPECT_EQ(store::forget_experiment_user(*database, "user-1"), 1);
  EXPECT_EQ(report("one"), before);
  EXPECT_FALSE(store::find_service(*database, "one", "user-1"));
  EXPECT_FALSE(database->finds(
      "SELECT id FROM experiment_events WHERE user_id = 'user-1' OR id LIKE 'user-1-%'"));
}

TEST_F(Experiments, UsersIdsGoSomeTimeAfterTheEndAndTheResultStays) {
  const auto own_ids = [&](const char* id) {
    return database
        ->texts(
            "SELECT user_id FROM experiment_users WHERE experiment_id = $1 AND user_id LIKE $2"
            " UNION ALL SELECT id FROM experiment_events WHERE experiment_id = $1"
            " AND (user_id LIKE $2 OR id LIKE $2)",
            {id, "user-%"})
        .size();
  };
  add("old");
  serve("old", {150, 150}, "thumbs", {{0}, {1}});
  queue.stop("old", "ada");
  add("running");
  serve("running", {1, 1}, "thumbs", {{0}, {1}});
  const Json before = report("old");

  arena::anonymize_experiments_before(*database, clock.now());
  EXPECT_EQ(own_ids("old"), 600);
  const Time later = after(clock.now(), Seconds(1));
  for (int call = 0; call < 2; ++call) arena::anonymize_experiments_before(*database, later);
  EXPECT_EQ(own_ids("old"), 0);
  EXPECT_EQ(own_ids("running"), 4);
  EXPECT_EQ(report("old"), before);
  EXPECT_THAT(store::experiments_to_anonymize(*database, later), testing::IsEmpty());
}

TEST_F(Experiments, ANameIsNeverBothAnExperimentsAndAnAliases) {
  const lifecycle::AliasEditor aliases{*database, clock, "ada"};
  aliases.set("production", first);
  add("Warmer tone", {{"arms", Json::array({"production", second})}});
  EXPECT_EQ(report("warmer-tone")["arms"][0]["submission_id"], first);
  EXPECT_THAT([&] { add("production"); }, fails_with(ErrorKind::Invalid, "an alias already"));
  EXPECT_THAT([&] { add("warmer-tone"); }, fails_with(ErrorKind::Invalid, "an experiment already"));
  EXPECT_THAT([&] { aliases.set("warmer-tone", first); },
              fails_with(ErrorKind::Invalid, "name of an experiment"));
}

TEST_F(Experiments, BadFieldsAndArmsAreRefused) {
  const auto expect_refused = [&](const Json& fields, const std::string& words) {
    EXPECT_THAT([&] { add("one", fields); }, fails_with(ErrorKind::Invalid, words));
  };
  expect_refused({{"arms", Json::array({first})}}, "2 to 10 submissions");
  expect_refused({{"arms", Json::array({first, submit()})}}, "is pending");
  expect_refused({{"weights", {1, -1}}}, "a number above 0 for each arm");
  expect_refused({{"weights", {1e308, 1e308}}}, "at least 1%");
  expect_refused({{"goal", "up"}}, "higher or lower");
  expect_refused({{"max_days", 0}}, "above 0");
  expect_refused({{"max_wait_seconds", 0}}, "above 0");
  EXPECT_EQ(record(first).status, Status::Deployed);
}

}  // namespace
}  // namespace paddock::experiments
