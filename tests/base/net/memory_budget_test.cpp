#include "base/net/memory_budget.h"

#include <atomic>
#include <future>
#include <random>

#include "support/errors.h"
#include "support/eventually.h"
#include "support/threads.h"

namespace paddock {
namespace {

using Held = std::unique_ptr<MemoryBudget::Reservation>;

bool stays() { return false; }
bool leaves() { return true; }

// Reserves until the tenant would have to wait.
std::vector<Held> flood(MemoryBudget& budget, const std::string& tenant, uint64_t bytes) {
  std::vector<Held> held;
  try {
    while (true) held.push_back(budget.reserve(tenant, bytes, leaves));
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::Busy);
  }
  return held;
}

TEST(MemoryBudget, EachFloodLeavesRoomForTheNextTenant) {
  MemoryBudget budget({.bytes = 10'000, .max_small_bytes = 10});
  const auto large = flood(budget, "a", 1000);
  const auto small = flood(budget, "a", 10);
  const auto others = flood(budget, "b", 10);
  EXPECT_EQ(large.size(), 5);
  EXPECT_EQ(small.size(), 375);
  EXPECT_EQ(others.size(), 93);
  EXPECT_EQ(flood(budget, "c", 10).size(), 24);
}

TEST(MemoryBudget, RoomGoesToTheTenantThatHoldsTheLeast) {
  MemoryBudget budget({.bytes = 1000, .timeout = Seconds(600)});
  Held first = budget.reserve("a", 200, stays);
  Held second = budget.reserve("a", 300, stays);
  const auto wait_for = [&](const char* tenant, uint64_t bytes, size_t waiting) {
    auto held = std::async(std::launch::async,
                           [=, &budget] { return budget.reserve(tenant, bytes, stays); });
    EXPECT_TRUE(eventually([&] { return budget.waiting() == waiting; }));
    return held;
  };
  auto earlier = wait_for("a", 300, 1);
  auto later = wait_for("b", 480, 2);
  second.reset();
  Held others = later.get();
  EXPECT_EQ(budget.waiting(), 1);
  others.reset();
  EXPECT_NE(earlier.get(), nullptr);
}

TEST(MemoryBudget, AReservationIsNeverInItsOwnWay) {
  MemoryBudget budget({.bytes = 1000, .max_small_bytes = 10, .keeps_room = true});
  Held held = budget.reserve("a", 5, leaves);
  for (const uint64_t bytes : {10, 100, 550, 1'000'000}) held->grow_to(bytes, leaves);
  EXPECT_EQ(flood(budget, "b", 100).size(), 2);
  held.reset();
  EXPECT_EQ(flood(budget, "a", 10).size(), 75);
}

TEST(MemoryBudget, ReservationsThatAllWaitToGrowTakeTurns) {
  MemoryBudget budget({.bytes = 1000, .keeps_room = true, .timeout = Seconds(600)});
  std::vector<Held> held = flood(budget, "a", 100);
  ASSERT_EQ(held.size(), 3);
  on_threads(3, [&](int thread) {
    held[thread]->grow_to(500, stays);
    held[thread].reset();
  });
}

TEST(MemoryBudget, ATenantsLargeReservationsLeaveRoomForTheLargestOfAnother) {
  MemoryBudget budget({.bytes = 1000, .keeps_room = true});
  const auto held = flood(budget, "a", 50);
  EXPECT_EQ(held.size(), 7);
  EXPECT_EQ(flood(budget, "b", budget.max_reservation()).size(), 1);
}

TEST(MemoryBudget, AWaitEndsAtTheTimeout) {
  MemoryBudget budget({.bytes = 100, .timeout = Seconds(0.01)});
  const Held held = budget.reserve("a", 1'000'000, stays);
  EXPECT_THAT([&] { budget.reserve("a", 40, stays); }, fails_with(ErrorKind::Busy, "no memory"));
  EXPECT_EQ(budget.waiting(), 0);
}

TEST(MemoryBudget, AFullQueueRefusesOnlyThoseWhoAreInIt) {
  MemoryBudget budget({.bytes = 100, .max_waiting = 1, .timeout = Seconds(600)});
  Held first = budget.reserve("a", 40, stays);
  Held second = budget.reserve("b", 40, stays);
  std::vector<std::future<void>> waits;
  for (const char* tenant : {"a", "c"}) {
    waits.push_back(
        std::async(std::launch::async, [&, tenant] { budget.reserve(tenant, 40, stays); }));
    EXPECT_TRUE(eventually([&] { return budget.waiting() == waits.size(); }));
  }
  EXPECT_THAT([&] { budget.reserve("a", 40, stays); }, fails_with(ErrorKind::Busy, "no memory"));
  first.reset();
  second.reset();
  for (std::future<void>& wait : waits) wait.get();
}

TEST(MemoryBudget, ThreadsNeverHoldMoreThanThereIsAndGiveAllBack) {
  MemoryBudget budget({.bytes = 1000, .max_small_bytes = 50, .timeout = Seconds(600)});
  std::atomic<uint64_t> in_use = 0;
  on_threads(12, [&](int thread) {
    std::mt19937 random(thread);
    for (int i = 0; i < 100; ++i) {
      const uint64_t bytes = 1 + random() % 400;
      const Held held = budget.reserve(std::to_string(thread % 5), bytes, stays);
      EXPECT_LE(in_use += bytes, 1000);
      std::this_thread::yield();
      in_use -= bytes;
      held->shrink_to(bytes / 2);
    }
  });
  EXPECT_EQ(flood(budget, "0", 100).size(), 5);
}

}  // namespace
}  // namespace paddock
