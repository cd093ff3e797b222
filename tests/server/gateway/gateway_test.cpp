#include "server/gateway/gateway.h"

#include <future>
#include <semaphore>
#include <set>

#include "base/log.h"
#include "server/gateway/reply_metrics.h"
#include "server/gateway/scripted_workers.h"
#include "server/store/models/submissions.h"
#include "support/databases.h"
#include "support/errors.h"
#include "support/eventually.h"
#include "support/threads.h"

namespace paddock::gateway {
namespace {

using namespace std::chrono_literals;
using submission::Record;
using submission::Status;
using testing::ElementsAre;
using testing::HasSubstr;

Record model(const std::string& id) {
  Record record{.id = id, .status = Status::Deployed};
  record.spec.model.repo = "org/" + id;
  record.outcome.model.artifact = id;
  return record;
}

Record endpoint(const std::string& id) {
  Record record = model(id);
  record.spec.kind = submission::Kind::Endpoint;
  record.spec.endpoint.url = "http://127.0.0.1:1/v1";  // never called
  return record;
}

Question question(const std::string& prompt, std::optional<int64_t> seed = std::nullopt) {
  return {.make_request = [=](protocol::ReplyRequest request) {
    request.input = prompt;
    request.seed = seed;
    return request;
  }};
}

class GatewayTest : public testing::Test {
 protected:
  GatewayTest() {
    log::configure(log::Level::Error, log::Format::Text);
    workers.script = [this](const std::string& worker, const std::string& prompt) {
      if (prompt == "crash " + worker) workers.kill(worker);
      if (prompt == "refuse") fail(ErrorKind::Invalid, "too long");
      if (prompt.starts_with("fail") && worker.starts_with('a'))
        fail(ErrorKind::Unavailable, "ill");
      if (!prompt.starts_with("hold")) return;
      arrived.release();
      released.acquire();
    };
  }

  void open(const Options& options = {}) {
    gateway.emplace(*database, artifacts, workers, metrics, options);
  }

  std::string ask(const Record& target, const std::string& prompt = "hi",
                  const std::string& tenant = "") {
    Question asked = question(prompt);
    asked.tenant = tenant;
    return gateway->ask(target, asked).value().reply.text();
  }

  // A request that stays in its worker until `released`.
  std::future<std::string> hold(const Record& target, const std::string& prompt = "hold",
                                const std::string& tenant = "") {
    auto reply = std::async(std::launch::async, [=, this] { return ask(target, prompt, tenant); });
    arrived.acquire();
    return reply;
  }

  Record blend_of_a_and_b() {
    for (const Record& member : {a, b}) store::insert_submission(*database, member);
    return {.id = "mix",
            .spec = {.kind = submission::Kind::Blend, .members = {{"a", 1}, {"b", 1}}}};
  }

  const Record a = model("a");
  const Record b = model("b");
  const Record c = model("c");
  TemporaryFolder folder;
  std::unique_ptr<store::Database> database = open_test_database(folder.path());
  std::counting_semaphore<> arrived{0};
  std::counting_semaphore<> released{0};
  WeightlessArtifacts artifacts;
  ScriptedWorkers workers;
  Metrics metrics;
  std::optional<Gateway> gateway;
};

TEST_F(GatewayTest, StartsOneWorkerForRequestsThatComeTogether) {
  open();
  std::vector<std::future<std::string>> replies(8);
  for (auto& reply : replies) reply = std::async(std::launch::async, [&] { return ask(a); });
  for (auto& reply : replies) EXPECT_EQ(reply.get(), "a1");
  EXPECT_THAT(metrics.render(),
              HasSubstr("paddock_cached_tokens_total{model=\"a\",tenant=\"owner:\"} 24"));
}

TEST_F(GatewayTest, StopsAnIdleWorkerButNotABusyOne) {
  open({.idle_timeout = 30ms});
  auto held = hold(a);
  ask(b);
  EXPECT_TRUE(eventually([&] { return workers.running() == std::vector<std::string>{"a1"}; }));
  released.release();
  EXPECT_EQ(held.get(), "a1");
  EXPECT_EQ(ask(b), "b3");
}

TEST_F(GatewayTest, KeepsASharedWorkerUntilItsLastSubmissionRetires) {
  open();
  Record twin = a;
  twin.id = "twin";
  ask(a);
  EXPECT_EQ(ask(twin), "a1");
  EXPECT_EQ(gateway->instances().size(), 2U);
  gateway->release("a");
  auto held = hold(twin);
  gateway->release("twin");
  released.release();
  EXPECT_EQ(held.get(), "a1");
  EXPECT_TRUE(eventually([&] { return workers.running().empty(); }));
}

TEST_F(GatewayTest, EvictsTheLeastRecentlyUsedBeforeStartingAnother) {
  open({.memory_budget = 2 * kWorkerOverheadBytes});
  for (const Record& target : {a, b, a, c}) ask(target);
  EXPECT_THAT(workers.running(), ElementsAre("a1", "c3"));
  EXPECT_EQ(workers.max_at_once, 2U);
}

TEST_F(GatewayTest, CountsTheCacheThatAWorkerReports) {
  open({.memory_budget = 3 * kWorkerOverheadBytes});
  workers.cache_bytes = kWorkerOverheadBytes;
  ask(a);
  ask(b);
  EXPECT_TRUE(eventually([&] { return workers.running() == std::vector<std::string>{"b2"}; }));
}

TEST_F(GatewayTest, NeverEvictsUnderARequestOfTheOwnerThatWaits) {
  open({.memory_budget = kWorkerOverheadBytes, .room_timeout = 2s});
  auto held = hold(a, "hold", "owner:app");
  EXPECT_THAT([&] { ask(b, "hi", "owner:app"); }, fails_with(ErrorKind::Busy, "memory budget"));
  released.release();
  EXPECT_EQ(held.get(), "a1");
  EXPECT_EQ(ask(b), "b2");
}

TEST_F(GatewayTest, ACheckWaitsLongerForRoomThanAUser) {
  open({.memory_budget = kWorkerOverheadBytes, .room_timeout = 1s});
  auto held = gateway->hold(a, {});
  auto check = std::async(std::launch::async, [&] { return ask(b); });
  EXPECT_EQ(check.wait_for(2s), std::future_status::timeout);
  held.reset();
  EXPECT_EQ(check.get(), "b2");
}

TEST_F(GatewayTest, AHeldWorkerGoesOnServingAndIsWantedBackOnlyForAModelThatWaits) {
  open({.memory_budget = kWorkerOverheadBytes, .room_timeout = 2s});
  auto held = gateway->hold(a, {});
  EXPECT_EQ(ask(a), "a1");
  EXPECT_THAT(gateway->traffic(), testing::FieldsAre(2, 1));
  EXPECT_FALSE(held->is_wanted_back());

  EXPECT_THAT([&] { ask(b, "hi", "owner:app"); }, fails_with(ErrorKind::Busy, "memory budget"));
  EXPECT_TRUE(held->is_wanted_back());
  held.reset();
  EXPECT_EQ(ask(b), "b2");
}

TEST_F(GatewayTest, MakesAModelThatIsNeverIdleGiveWay) {
  open({.memory_budget = kWorkerOverheadBytes});
  std::atomic<bool> served = false;
  workers.script = [&](const std::string& worker, const std::string&) {
    // Each request lasts until another has arrived, or none is let in any more.
    const int calls = workers.calls;
    for (int i = 0; i < 200 && worker == "a1" && workers.calls == calls; ++i) {
      std::this_thread::sleep_for(1ms);
    }
  };
  std::vector<std::jthread> clients(3);
  for (std::jthread& client : clients) {
    client = std::jthread([&] {
      while (!served) ask(a);
    });
  }
  EXPECT_TRUE(eventually([&] { return workers.calls > 3; }));
  EXPECT_EQ(ask(b), "b2");
  served = true;
  clients.clear();
  EXPECT_EQ(workers.max_at_once, 1U);
}

TEST_F(GatewayTest, AnswersEverybodyWhileModelsTakeTurnsRetireAndGainReplicas) {
  open({.memory_budget = 2 * kWorkerOverheadBytes, .max_replicas = 2});
  const std::array models{a, b, c};
  on_threads(4, [&](int thread) {
    for (int turn = 0; turn < 12; ++turn) {
      const Record& target = models[(thread + turn) % models.size()];
      EXPECT_THAT(ask(target), testing::StartsWith(target.id));
      EXPECT_LE(gateway->instances().size(), 2U);
      if (turn % 4 == thread) gateway->release(target.id);
    }
  });
  EXPECT_THAT(gateway->traffic(), testing::FieldsAre(48, 48));
}

TEST_F(GatewayTest, ForgetsTheMetricsOfAModelThatNoLongerServes) {
  open();
  for (const Record& target : {a, b}) {
    store::insert_submission(*database, target);
    ask(target);
  }
  store::swap_status(*database, "b", Status::Deployed, Status::Inactive);
  forget_stopped_models(metrics, *database);
  EXPECT_THAT(metrics.render(), HasSubstr("model=\"a\""));
  EXPECT_THAT(metrics.render(), testing::Not(HasSubstr("model=\"b\"")));
}

TEST_F(GatewayTest, RefusesAModelThatCanNeverFit) {
  open({.memory_budget = 1000});
  EXPECT_THAT([&] { ask(a); }, fails_with(ErrorKind::Invalid, "model a: its worker needs"));
}

TEST_F(GatewayTest, AddsAReplicaUnderLoadAndKeepsAConversationOnIt) {
  open({.max_replicas = 2});
  auto first = hold(a);
  EXPECT_EQ(ask(a), "a1");
  EXPECT_TRUE(eventually([&] { return gateway->instances().size() == 2; }));
  EXPECT_EQ(ask(a, "a new chat"), "a2");
  released.release();
  first.get();
  EXPECT_EQ(ask(a, "a new chat"), "a2");
  EXPECT_EQ(ask(a, "another"), "a1");
}

TEST_F(GatewayTest, RetriesOnANewWorkerBeforeTheFirstByte) {
  open();
  EXPECT_EQ(ask(a, "crash a1"), "a2");
}

TEST_F(GatewayTest, NeverRetriesAfterTheFirstByte) {
  open();
  std::string heard;
  Question streamed = question("crash a1");
  streamed.on_delta = [&](const protocol::Delta& delta) { return !(heard += delta.text).empty(); };
  EXPECT_THAT([&] { gateway->ask(a, streamed); },
              fails_with(ErrorKind::Unavailable, "model a: its worker was killed by signal 9"));
  EXPECT_EQ(heard, "a1");
  EXPECT_EQ(ask(a), "a2");
}

TEST_F(GatewayTest, RestartsACrashedWorkerUnasked) {
  open();
  ask(a);
  workers.kill("a1");
  EXPECT_TRUE(eventually([&] { return workers.running() == std::vector<std::string>{"a2"}; }));
}

TEST_F(GatewayTest, BacksOffFromAWorkerThatWillNotStartUntilItIsWarmed) {
  open();
  workers.starts_fail = true;
  for (int i = 0; i < 20; ++i) {
    EXPECT_THAT([&] { ask(a); }, fails_with(ErrorKind::Invalid, "did not start: bad weights"));
  }
  EXPECT_LT(workers.starts, 6);
  workers.starts_fail = false;
  EXPECT_EQ(gateway->warm(a, {}).key, "k");
}

TEST_F(GatewayTest, StopsCallingADeadEndpointAndTriesAgainLater) {
  open();
  const Record remote = endpoint("a");
  for (int i = 0; i < 39; ++i) {
    EXPECT_THAT([&] { ask(remote, "fail"); }, fails_with(ErrorKind::Unavailable, "ill"));
  }
  EXPECT_LT(workers.calls, 7);
  const auto answers = [&] {
    try {
      return ask(remote) == "a1";
    } catch (const Error&) {
      return false;
    }
  };
  EXPECT_TRUE(eventually(answers));
}

TEST_F(GatewayTest, ReplacesAWorkerThatKeepsFailingButNotOneThatRefusesBadRequests) {
  open();
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT([&] { ask(a, "refuse"); }, fails_with(ErrorKind::Invalid, "too long"));
  }
  EXPECT_EQ(ask(a), "a1");
  for (int i = 0; i < 3; ++i) EXPECT_THROW(ask(a, "fail"), Error);
  EXPECT_THAT(ask(a), testing::AllOf(testing::StartsWith("a"), testing::Ne("a1")));
}

TEST_F(GatewayTest, ReplacesAWorkerThatFallsSilentAndAsksTheNewOne) {
  workers.stall_timeout = 3s;
  workers.script = [&](const std::string& worker, const std::string&) {
    if (worker == "a1")
      eventually([&] { return !std::ranges::contains(workers.running(), worker); });
  };
  open();
  EXPECT_EQ(ask(a), "a2");
  EXPECT_TRUE(eventually([&] { return workers.running() == std::vector<std::string>{"a2"}; }));
}

TEST_F(GatewayTest, KeepsAWorkerThatAnswersProbesThoughOneCallFellSilent) {
  workers.stall_timeout = 3s;
  workers.probes_pass = true;
  workers.script = [&](const std::string&, const std::string&) {
    eventually([&] { return workers.calls > 1; });
  };
  open();
  EXPECT_EQ(ask(a), "a1");
  EXPECT_EQ(workers.calls, 2);
}

TEST_F(GatewayTest, AFloodOverSeveralModelsRefusesOnlyTheFlooder) {
  open({.max_requests = 2});
  auto first = hold(a, "hold", "owner:flood");
  auto second = hold(b, "hold", "owner:flood");
  EXPECT_THAT([&] { ask(c, "hi", "owner:flood"); }, fails_with(ErrorKind::Busy, "your share"));
  auto app = hold(a, "hold", "owner:app");
  EXPECT_THAT([&] { ask(c, "hi", "owner:flood"); }, fails_with(ErrorKind::Busy, "with 3 requests"));
  released.release(3);
  EXPECT_EQ(first.get(), "a1");
  EXPECT_EQ(second.get(), "b2");
  EXPECT_EQ(app.get(), "a1");
}

TEST_F(GatewayTest, AnOwnerOfManyModelsEvictsTheirOwnWorkersFirst) {
  open({.memory_budget = 2 * kWorkerOverheadBytes});
  ask(a, "hi", "owner:app");
  for (const Record& target : {b, c, b}) ask(target);
  EXPECT_THAT(workers.running(), ElementsAre("a1", "b4"));
  gateway->warm(c, {});  // as the pipeline does for its owner
  EXPECT_THAT(workers.running(), ElementsAre("a1", "c5"));
}

TEST_F(GatewayTest, AWorkerThatMakesWayGivesBackItsQueueWhichIsAnsweredLater) {
  open({.memory_budget = kWorkerOverheadBytes, .drain_timeout = 0s});
  auto oldest = hold(a, "hold", "owner:flood");
  auto queued = hold(a, "hold", "owner:flood");
  auto app = std::async(std::launch::async, [&] { return ask(b, "hi", "owner:app"); });
  EXPECT_TRUE(eventually([&] { return gateway->traffic().ended == 1; }));
  released.release(3);
  EXPECT_EQ(oldest.get(), "a1");
  EXPECT_EQ(app.get(), "b2");
  EXPECT_EQ(queued.get(), "a3");
}

TEST_F(GatewayTest, OneLongRequestIsCutOffBeforeAnotherOwnerRunsOutOfPatience) {
  open({.memory_budget = kWorkerOverheadBytes, .room_timeout = 8s});
  auto endless = hold(a, "hold", "owner:dev");
  [[maybe_unused]] auto ahead =
      std::async(std::launch::async, [&] { return ask(c, "hi", "owner:dev"); });
  auto app = std::async(std::launch::async, [&] { return ask(b, "hi", "owner:app"); });
  EXPECT_THAT([&] { endless.get(); }, fails_with(ErrorKind::Busy, "cut off"));
  released.release();
  EXPECT_THAT(app.get(), testing::StartsWith("b"));
}

TEST_F(GatewayTest, AnEndpointIsSharedFromItsSecondTenantOnForEveryServerAndChecksDoNotCount) {
  const auto cached_for = [&](const std::string& tenant) {
    open();  // another server each time
    Question asked = question("hi");
    asked.tenant = tenant;
    return gateway->ask(endpoint("a"), asked).value().reply.usage.cached_tokens;
  };
  EXPECT_EQ(cached_for(""), 0);
  EXPECT_EQ(cached_for("owner:app"), 3);
  EXPECT_EQ(cached_for(""), 0);
  EXPECT_EQ(cached_for("owner:app"), 3);
  EXPECT_EQ(cached_for("owner:dev"), 0);
  EXPECT_EQ(cached_for("owner:app"), 0);
}

TEST_F(GatewayTest, OneOwnersFailuresDoNotCloseAnEndpointToOthers) {
  open();
  const Record remote = endpoint("a");
  for (int i = 0; i < 3; ++i) EXPECT_THROW(ask(remote, "fail", "owner:flood"), Error);
  EXPECT_EQ(ask(remote, "hi", "owner:app"), "a1");
}

TEST_F(GatewayTest, BlendsDrawEveryMemberAndTheSameOneForASeed) {
  open();
  const Record blend = blend_of_a_and_b();
  std::set<std::string> members;
  for (int seed = 0; seed < 30; ++seed) {
    const std::string member = gateway->ask(blend, question("hi", seed))->submission_id;
    EXPECT_EQ(gateway->ask(blend, question("hi", seed))->submission_id, member);
    members.insert(member);
  }
  EXPECT_THAT(members, ElementsAre("a", "b"));
}

TEST_F(GatewayTest, BlendsFallBackAndNameEveryMemberWhenNoneIsLeft) {
  open();
  const Record blend = blend_of_a_and_b();
  for (int i = 0; i < 20; ++i) EXPECT_THAT(ask(blend, "fail"), testing::StartsWith("b"));
  store::swap_status(*database, "b", Status::Deployed, Status::Inactive);
  for (const char* excuse : {"model a: ", "model b is inactive"}) {
    EXPECT_THAT([&] { ask(blend, "fail"); }, fails_with(ErrorKind::Unavailable, excuse));
  }
}

}  // namespace
}  // namespace paddock::gateway
