#include "server/lifecycle/webhooks.h"

#include <set>

#include "base/log.h"
#include "base/net/http_server.h"
#include "server/lifecycle/fixture.h"
#include "server/lifecycle/webhook_sender.h"

namespace paddock::lifecycle {
namespace {

using submission::Change;
using submission::Status;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Webhooks : public LifecycleFixture {
 protected:
  Webhooks() { log::configure(log::Level::Error, log::Format::Text); }

  std::string add(const Json& statuses = {}) {
    const store::Webhook webhook =
        read_webhook({{"url", receiver.url() + "/hook"}, {"statuses", statuses}}, clock.now());
    store::insert_webhook(*database, webhook);
    return webhook.id;
  }

  // The types of the messages that arrive in one round.
  std::vector<std::string> deliver() {
    const size_t before = bodies.size();
    deliver_due_messages(*database, clock, client, {});
    std::vector<std::string> types;
    for (size_t i = before; i < bodies.size(); ++i) types.push_back(bodies[i].at("type"));
    return types;
  }

  http::Routes routes() {
    http::Routes all;
    all.add("POST", "/hook", [this](http::Call& call) {
      const std::scoped_lock lock(mutex);
      bodies.push_back(call.json());
      ids.push_back(call.header("webhook-id").value());
      return reply;
    });
    return all;
  }

  std::mutex mutex;
  std::vector<Json> bodies;
  std::vector<std::string> ids;
  http::Reply reply;
  http::Client client;
  http::Server receiver{routes()};
};

TEST_F(Webhooks, EveryChangeArrivesOnceInOrderWithItsCause) {
  add();
  const std::string id = deploy();
  database->transact([&](store::Sql& sql) {
    submissions.change_if(sql, id, Status::Deployed, Change::Deactivate,
                          {"arena", "it trails", {{"votes", 900}}});
  });
  submissions.change(id, Change::Deactivate, "bo");
  EXPECT_THAT(deliver(),
              ElementsAre("submission.pending", "submission.deployed", "submission.inactive"));
  EXPECT_EQ(bodies.back().at("data"), (Json{{"submission_id", id},
                                            {"model_name", id},
                                            {"developer_uid", "ada"},
                                            {"status", "inactive"},
                                            {"previous_status", "deployed"},
                                            {"actor", "arena"},
                                            {"reason", "it trails"},
                                            {"figures", {{"votes", 900}}},
                                            {"sequence", 3}}));
  clock.advance(std::chrono::days(1));
  EXPECT_THAT(deliver(), IsEmpty());
}

TEST_F(Webhooks, AChangeThatIsRolledBackOrNotWantedSendsNothing) {
  add({"inactive", "failed"});
  const std::string id = deploy();
  EXPECT_THROW(database->transact([&](store::Sql& sql) {
    submissions.change_if(sql, id, Status::Deployed, Change::Deactivate, {"arena"});
    fail(ErrorKind::Unavailable, "the disk is full");
  }),
               Error);
  EXPECT_THAT(deliver(), IsEmpty());
  claim(submit()).value().fail(ErrorKind::Invalid, "NaN weights");
  EXPECT_THAT(deliver(), ElementsAre("submission.failed"));
  EXPECT_EQ(bodies.back().at("data").at("reason"), "NaN weights");
}

TEST_F(Webhooks, AFailureIsRetriedUnderTheSameIdLaterAndLaterThenGivenUp) {
  const std::string hook = add();
  submit();
  reply.status = 500;
  for (const auto& [seconds, arrivals] : {std::pair(0, 1), {4, 0}, {2, 1}, {59, 0}, {8, 1}}) {
    clock.advance(Seconds(seconds));
    EXPECT_THAT(deliver(), SizeIs(arrivals));
  }
  for (int round = 0; round < 12; ++round) {
    clock.advance(std::chrono::days(2));
    deliver();
  }
  EXPECT_EQ(ids, std::vector(11, ids.front()));
  EXPECT_EQ(store::backlog_of(*database, hook).given_up, 1);

  reply.status = 204;
  store::revive_webhook(*database, hook, clock.now());
  EXPECT_THAT(deliver(), SizeIs(1));
  EXPECT_EQ(store::backlog_of(*database, hook).waiting, 0);
}

TEST_F(Webhooks, RetryAfterIsHonouredAndGoneDisables) {
  const std::string hook = add();
  submit();
  reply = {.status = 429, .headers = {{"Retry-After", "600"}}};
  deliver();
  clock.advance(Seconds(599));
  EXPECT_THAT(deliver(), IsEmpty());
  reply = {.status = 410};
  clock.advance(Seconds(1));
  EXPECT_THAT(deliver(), SizeIs(1));
  submit();
  clock.advance(std::chrono::days(1));
  EXPECT_THAT(deliver(), IsEmpty());
  EXPECT_TRUE(get_webhook(*database, hook).is_gone);
}

TEST_F(Webhooks, SendersSideBySideDeliverEachMessageOnce) {
  add();
  for (int count = 0; count < 8; ++count) submit();
  {
    std::vector<std::jthread> senders(3);
    for (std::jthread& sender : senders) {
      sender = std::jthread([&] { deliver_due_messages(*database, clock, client, {}); });
    }
  }
  EXPECT_THAT(ids, SizeIs(8));
  EXPECT_THAT(std::set(ids.begin(), ids.end()), SizeIs(8));
}

TEST_F(Webhooks, AMessageWhoseSenderDiedIsSentAgain) {
  const std::string hook = add();
  submit();
  ASSERT_TRUE(store::claim_message(*database, hook, clock.now(), after(clock.now(), Seconds(30))));
  EXPECT_THAT(deliver(), IsEmpty());
  clock.advance(Seconds(30));
  EXPECT_THAT(deliver(), SizeIs(1));
}

TEST(WebhookRequests, AllFaultsAreListedTogether) {
  EXPECT_THAT([] { read_webhook({{"url", "ftp://x"}, {"statuses", {"done"}}, {"ur", 1}}, {}); },
              fails_with(ErrorKind::Invalid, "3 problems"));
}

}  // namespace
}  // namespace paddock::lifecycle
