#include <gmock/gmock.h>

#include <random>

#include "worker/scheduler_rig.h"

namespace paddock::worker {
namespace {

Order asked_by(std::string_view tenant, Order order) {
  order.tenant = protocol::tenant_named(tenant);
  return order;
}

// The tokens that the decoder works on, for anybody, from now until the order has ended.
size_t work_until_answered(Rig& rig, const Order& order) {
  const Record& record = rig.add(order);
  rig.decoder.steps.clear();
  while (!record.ended && !record.failed) rig.scheduler.step();
  size_t tokens = 0;
  for (const Sizes& step : rig.decoder.steps) tokens += std::reduce(step.begin(), step.end());
  EXPECT_EQ(record.texts, alone(order));
  return tokens;
}

size_t work_alone(const Order& order) {
  Rig rig;
  return work_until_answered(rig, order);
}

void take_steps(Rig& rig, int count) {
  for (int i = 0; i < count; ++i) rig.scheduler.step();
}

TEST(PrefixCache, ATenantFindsItsOwnPromptsAndNeverAnothers) {
  Rig rig;
  const Order chat = order_of(21, 1, 5);
  for (const char* tenant : {"owner:app", "owner:spy", "voter:a", "voter:b"}) {
    rig.decoder.steps.clear();
    EXPECT_EQ(rig.run(asked_by(tenant, chat)).cached, 0);
    EXPECT_EQ(rig.decoder.steps.front(), Sizes{21});
  }
  EXPECT_EQ(rig.run(asked_by("owner:app", chat)).cached, 20);
}

TEST(PrefixCache, AFloodOfPromptsEvictsTheFloodersOwn) {
  const Order chat = asked_by("owner:app", order_of(17, 1, 1));
  for (const auto& [pages, sequences, tokens] : {std::tuple(30, 999, 17), {999, 16, 2}}) {
    Rig rig(pages, {}, sequences);
    rig.run(chat);
    for (Token i = 0; i < 30; ++i) {
      rig.run(asked_by(fmt::format("voter:{}", i), order_of(tokens, 1, 1, i)));
    }
    EXPECT_EQ(rig.run(chat).cached, 16);
  }
}

TEST(PrefixCache, IdlePromptsLeaveADecoderThatTheyWouldSlow) {
  Rig rig(1000, {}, SIZE_MAX, 100);
  const Order chat = asked_by("owner:app", order_of(40, 2, 4));
  rig.run(chat);
  for (Token i = 0; i < 30; ++i) rig.run(asked_by("owner:flood", order_of(20, 1, 2, i)));
  EXPECT_EQ(rig.scheduler.load().kv_bytes, 0);

  const Record& again = rig.run(chat);
  EXPECT_EQ(again.cached, 39);
  EXPECT_EQ(again.texts, alone(chat));
  EXPECT_EQ(rig.run(asked_by("owner:flood", order_of(20, 1, 2, 29))).cached, 19);
  EXPECT_EQ(rig.run(asked_by("owner:flood", order_of(20, 1, 2, 0))).cached, 0);
}

TEST(PrefixCache, APromptInUseIsSharedAndASavedOneComesBackOnlyForAGoodPartOfIt) {
  Rig rig(1000, {}, SIZE_MAX, 100);
  Order order = order_of(41, 2, 9);
  rig.add(order);
  rig.scheduler.step();
  rig.add(order);
  rig.scheduler.step();
  EXPECT_LT(rig.scheduler.load().kv_bytes, 20);  // pages; two copies of the prompt have 22
  rig.finish();
  order.prompt[4] = 0;
  EXPECT_EQ(rig.run(order).cached, 0);
}

TEST(Fairness, AFloodOfAnyShapeAtMostDoublesTheWorkThatAnAppWaitsFor) {
  const Order chat = asked_by("owner:app", order_of(24, 8, 6));
  const std::vector floods{order_of(8, 64, 30), order_of(8, 1, 30), order_of(900, 2, 4)};
  for (const Order& flood : floods) {
    for (const bool is_crowd : {false, true}) {
      Rig rig;
      for (int i = 0; i < 40; ++i) {
        rig.add(asked_by(is_crowd ? fmt::format("voter:{}", i) : "owner:flood", flood));
      }
      take_steps(rig, 3);
      EXPECT_LE(work_until_answered(rig, chat), 2 * work_alone(chat));
    }
  }
}

TEST(Fairness, OneThinStreamLeavesAnotherTenantAWorthwhileBatchInWhichNoStreamStandsStill) {
  Rig rig;
  rig.add(asked_by("owner:thin", order_of(1, 1, 99)));
  for (int i = 0; i < 12; ++i) rig.add(asked_by("owner:app", order_of(1, 1, 99)));
  take_steps(rig, 16);
  EXPECT_EQ(rig.decoder.steps.back().size(), 1 + 8);
  for (const Record& record : rig.records) EXPECT_GE(record.texts[0].size(), 8);
}

TEST(Fairness, AVoterIsNotKeptBehindAnothersRequests) {
  Rig rig;
  for (int i = 0; i < 40; ++i) rig.add(asked_by("voter:flood", order_of(8, 8, 30)));
  take_steps(rig, 3);
  work_until_answered(rig, asked_by("voter:honest", order_of(8, 8, 6)));
  EXPECT_FALSE(rig.records.front().ended);
}

TEST(Fairness, ARequestThatFillsMemoryIsNarrowedAndStillComesOutUnchanged) {
  const Order wide = asked_by("owner:flood", order_of(4, 16, 24));
  const Order chat = asked_by("owner:app", order_of(24, 4, 6));
  Rig rig(100);
  const Record& flood = rig.add(wide);
  take_steps(rig, 22);
  EXPECT_LE(work_until_answered(rig, chat), 3 * work_alone(chat));
  rig.finish();
  EXPECT_EQ(flood.texts, alone(wide));
  EXPECT_EQ(rig.scheduler.load().suspensions, 0);
}

TEST(Fairness, ANarrowedRequestWidensOnceTheOtherTenantHasGone) {
  Rig rig(100);
  const Order wide = asked_by("owner:flood", order_of(4, 16, 24));
  const Record& flood = rig.add(wide);
  take_steps(rig, 16);
  work_until_answered(rig, asked_by("owner:app", order_of(160, 1, 2)));
  rig.decoder.steps.clear();
  take_steps(rig, 1);
  const Sizes step = rig.decoder.steps.back();
  EXPECT_GT(step.size(), 4);
  EXPECT_GT(std::ranges::max(step), 1);  // those that lost their memory read their tokens again
  rig.finish();
  EXPECT_EQ(flood.texts, alone(wide));
}

TEST(Fairness, RowsWithALongContextTakeMoreOfAShare) {
  Rig rig(1000, {.context_per_token = 100});
  const Order deep = asked_by("owner:deep", order_of(350, 8, 20));
  const Record& record = rig.add(deep);
  take_steps(rig, 2);
  EXPECT_EQ(rig.decoder.steps.back().size(), 8);
  rig.add(asked_by("owner:app", order_of(1, 1, 9)));
  take_steps(rig, 3);
  EXPECT_EQ(rig.decoder.steps.back().size(), 1 + 2);
  rig.finish();
  EXPECT_EQ(record.texts, alone(deep));
}

TEST(Fairness, AWaitingRequestHasNoCandidatesYet) {
  Rig rig;
  Record record;
  Order vast = order_of(8, size_t{1} << 40U, 4);  // too many to be made
  rig.scheduler.add(std::move(vast), std::make_unique<Recorder>(record));
  EXPECT_EQ(rig.scheduler.load().waiting, 1);
}

TEST(Fairness, APromptThatNeedsMostOfTheMemoryGivesWayButIsNotStarved) {
  const Order giant = asked_by("owner:giant", order_of(380, 1, 12));
  const Order chat = asked_by("owner:app", order_of(40, 1, 4));
  Rig rig(100);
  const Record& large = rig.add(giant);
  take_steps(rig, 2);
  EXPECT_LE(work_until_answered(rig, chat), 2 * work_alone(chat));
  EXPECT_FALSE(large.ended);

  for (int i = 0; i < 200; ++i) rig.add(asked_by("owner:app", order_of(40, 1, 4, i % 50)));
  while (!large.ended && !rig.scheduler.idle()) rig.scheduler.step();
  EXPECT_FALSE(rig.records.back().ended);
  EXPECT_EQ(large.texts, alone(giant));
}

TEST(Fairness, AnyMixOfTenantsEndsWithTheTextsThatEachWouldGetAlone) {
  const std::array tenants{"owner:a", "owner:b", "owner:c", "voter:d", "voter:e"};
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::minstd_rand random(seed + 1);
    Rig rig(40, {.max_rows = 8, .chunk_shared = 16, .min_share = 2}, seed % 2 == 0 ? 14 : 999,
            seed < 20 ? 0 : 160);
    std::vector<Order> orders;
    for (int i = 0; i < 12; ++i) {
      const size_t prompt_tokens = 1 + random() % 90;
      Order order = order_of(prompt_tokens, 1 + random() % 6, 0);
      order.max_tokens =
          std::min<size_t>(1 + random() % 20, room_for_reply(order, rig.decoder.capacity()));
      rig.add(orders.emplace_back(asked_by(tenants.at(random() % tenants.size()), order)));
      take_steps(rig, static_cast<int>(random() % 6));
    }
    take_steps(rig, 3000);
    ASSERT_TRUE(rig.scheduler.idle()) << seed;
    for (size_t i = 0; i < orders.size(); ++i) {
      EXPECT_EQ(rig.records[i].texts, alone(orders[i])) << seed;
    }
  }
}

}  // namespace
}  // namespace paddock::worker
