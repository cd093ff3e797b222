#include "worker/scheduling/scheduler.h"

#include <gmock/gmock.h>

#include "support/threads.h"
#include "worker/generation/channel.h"
#include "worker/scheduler_rig.h"
#include "worker/scheduling/scheduler_thread.h"

namespace paddock::worker {
namespace {

using testing::ElementsAre;

TEST(Scheduler, ThePromptIsReadOnceAndFinishedCandidatesLeaveTheBatch) {
  Rig rig;
  Record& record = rig.add(order_of(10, 3, 4));
  record.stop_after = {1, 9, 2};
  rig.finish();
  EXPECT_THAT(rig.decoder.steps, ElementsAre(Sizes{10}, Sizes{1, 1}, Sizes{1}, Sizes{1}));
  EXPECT_EQ(record.texts[1], alone(order_of(10, 3, 4))[1]);
  EXPECT_TRUE(record.ended);
}

TEST(Scheduler, ALongPromptIsReadInChunksBesideARunningStream) {
  Rig rig(1000, {.chunk_alone = 8, .chunk_shared = 4});
  rig.add(order_of(9, 1, 5));
  rig.scheduler.step();
  rig.scheduler.step();
  rig.add(order_of(10, 2, 2, 1));
  rig.finish();
  EXPECT_THAT(rig.decoder.steps, ElementsAre(Sizes{8}, Sizes{1}, Sizes{1, 4}, Sizes{1, 4},
                                             Sizes{1, 2}, Sizes{1, 1, 1}));
}

TEST(Scheduler, RequestsShareStepsUpToTheRowLimitAndStartInOrder) {
  Rig rig(1000, {.max_rows = 4});
  rig.add(order_of(2, 2, 2, 1));
  rig.add(order_of(3, 1, 2, 2));
  rig.add(order_of(4, 6, 1, 3));
  rig.add(order_of(5, 1, 1, 4));
  rig.finish();
  EXPECT_THAT(rig.decoder.steps, ElementsAre(Sizes{2, 3}, Sizes{1, 1, 1}, Sizes{4}, Sizes{5}));
}

TEST(Scheduler, AdmitsNoMoreThanTheDecoderHasSequencesFor) {
  // Each needs 3 of the 11 sequences, and less than that share of the pages.
  Rig rig(14, {.max_rows = 224}, 11);
  for (Token i = 0; i < 4; ++i) rig.add(order_of(1, 2, 3, i));
  rig.scheduler.step();
  EXPECT_EQ(rig.scheduler.load().running, 3);
  rig.finish();
  EXPECT_EQ(rig.scheduler.load().suspensions, 0);
}

TEST(Scheduler, AnOrderWithMoreCandidatesThanSequencesWritesAFewAtATime) {
  const Order order = order_of(5, 9, 4);
  EXPECT_EQ(Rig(1000, {}, 4).run(order).texts, alone(order));
}

TEST(Scheduler, AHangUpFreesItsWorkBeforeTheNextStep) {
  Rig rig(1000, {.max_rows = 2});
  Order order = order_of(10, 2, 50);
  order.use_cache = false;
  Record& running = rig.add(order);
  Record& waiting = rig.add(order);
  rig.scheduler.step();
  EXPECT_EQ(rig.scheduler.load(), (Load{.running = 1, .waiting = 1, .kv_bytes = 3}));
  running.wanted = waiting.wanted = false;
  rig.scheduler.step();
  EXPECT_EQ(rig.scheduler.load(), Load{});
  EXPECT_EQ(rig.decoder.steps.size(), 1);
}

TEST(Scheduler, OneRequestsFailureSparesTheRestOfTheBatch) {
  Rig rig;
  const Record& broken = rig.add(order_of(5, 2, 4, engine::ToyDecoder::kPoison));
  const Record& sound = rig.run(order_of(5, 2, 4));
  EXPECT_TRUE(broken.failed);
  EXPECT_EQ(sound.texts, alone(order_of(5, 2, 4)));
}

// Passes the tokens on as a worker does.
class ChannelFeeder final : public Listener {
 public:
  explicit ChannelFeeder(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  bool wanted() override { return channel_->wanted(); }
  void on_start(size_t /*cached_tokens*/) override {}
  bool on_token(size_t /*candidate*/, const Draw& draw) override {
    channel_->send(protocol::Delta{.text = std::to_string(draw.token)});
    return true;
  }
  void on_end() override {}
  void on_failure(std::exception_ptr failure) override { channel_->send_failure(failure); }

 private:
  std::shared_ptr<Channel> channel_;
};

TEST(SchedulerThread, ClientsGetWhatTheyWouldAloneWhileOthersHangUpOrTakeTheCompute) {
  engine::ToyDecoder decoder(1000);
  backend::Compute compute(2);
  Metrics metrics;
  SchedulerThread scheduler(decoder, compute, metrics);
  on_threads(4, [&](int thread) {
    for (size_t turn = 1; turn <= 4; ++turn) {
      const Order order = order_of(3 * turn, 1, 6, thread);
      Texts expected = alone(order);
      if (thread == 0) expected[0].resize(2);  // and then it hangs up

      const auto channel = std::make_shared<Channel>([] { return false; });
      scheduler.add(order, std::make_unique<ChannelFeeder>(channel));
      for (const Token token : expected[0]) {
        EXPECT_EQ(std::get<protocol::Delta>(channel->receive()).text, std::to_string(token));
      }
      channel->close();

      const std::scoped_lock turn_of_reward_model(compute);
      compute.pool().for_each(4, [](size_t /*index*/, int /*thread*/) {});
    }
  });
}

TEST(PrefixCache, TheNextTurnReadsOnlyWhatIsNewAndGivesTheSameText) {
  Rig rig;
  Order turn = order_of(21, 1, 5);
  const Texts first = rig.run(turn).texts;
  EXPECT_EQ(rig.run(turn).cached, 20);
  EXPECT_EQ(rig.records.back().texts, first);

  turn.prompt.append_range(first[0]);
  turn.prompt.push_back(3);
  turn.candidates = 3;
  EXPECT_EQ(rig.run(turn).cached, 25);
  EXPECT_EQ(rig.records.back().texts, alone(turn));

  turn.prompt[6] = 40;
  EXPECT_EQ(rig.run(turn).cached, 6);
  EXPECT_EQ(rig.records.back().texts, alone(turn));
  turn.use_cache = false;
  EXPECT_EQ(rig.run(turn).cached, 0);
}

TEST(PrefixCache, TheLeastRecentlyUsedPromptGivesWay) {
  Rig rig(11);
  const auto cached = [&](Token chat) { return rig.run(order_of(17, 1, 1, chat)).cached; };
  const Sizes found{cached(1), cached(2), cached(1), cached(3), cached(1), cached(2)};
  EXPECT_THAT(found, ElementsAre(0, 0, 16, 0, 16, 0));
}

TEST(Scheduler, AnOrderAsLongAsItsRoomFitsAndALongerOneFails) {
  for (const size_t prompt_tokens : {8, 9, 11}) {
    Order order = order_of(prompt_tokens, 3, 0);
    Rig rig(13);
    order.max_tokens = room_for_reply(order, rig.decoder.capacity());
    EXPECT_TRUE(rig.run(order).ended);
    order.max_tokens += 2 * engine::ToyDecoder::kPageTokens;
    EXPECT_TRUE(rig.run(order).failed);
  }
}

TEST(Scheduler, RepliesThatOutgrowMemoryTakeTurnsAndComeOutUnchanged) {
  Rig rig(270, {.chunk_shared = 32});
  const std::vector orders{order_of(9, 2, 400, 1), order_of(14, 2, 400, 2), order_of(5, 1, 9, 3)};
  for (const Order& order : orders) rig.add(order);
  rig.finish();
  EXPECT_EQ(rig.scheduler.load().suspensions, 1);
  for (size_t i = 0; i < orders.size(); ++i) EXPECT_EQ(rig.records[i].texts, alone(orders[i]));
}

}  // namespace
}  // namespace paddock::worker
