#include "model/scoring/backbone.h"

#include <gtest/gtest.h>

#include "model/engine/toy_decoder.h"
#include "support/eventually.h"

namespace paddock::scoring {
namespace {

TEST(Backbone, AHangUpEndsTheReadingBeforeItsNextTurnAndFreesWhatItHeld) {
  auto owned = std::make_unique<engine::ToyDecoder>(1000);
  const engine::ToyDecoder& decoder = *owned;
  const auto backbone = make_backbone(std::move(owned));
  const std::vector<text::Encoding> texts(3, {std::vector<Token>(2 * kTokensPerTurn, 1)});
  backend::Compute compute(1);

  FairLock lock;
  {
    Turns impatient(compute, lock, {[&] { return decoder.steps.size() == 3; }});
    EXPECT_THROW(backbone->read(texts, impatient), Error);
  }
  EXPECT_EQ(decoder.steps.size(), 3);
  EXPECT_EQ(decoder.capacity().free_pages, 1000);

  Turns patient(compute, lock, {});
  EXPECT_EQ(backbone->read(texts, patient).size(), 3);
}

TEST(Backbone, GivesWayToAnotherTenantBetweenTurnsAndReadsTheSame) {
  auto owned = std::make_unique<engine::ToyDecoder>(1000);
  const engine::ToyDecoder& decoder = *owned;
  const auto backbone = make_backbone(std::move(owned));
  backend::Compute compute(1);
  FairLock lock;
  const auto read = [&](const char* name, size_t count, size_t tokens, HungUp hung_up = {}) {
    Turns turns(compute, lock, {std::move(hung_up), protocol::tenant_named(name)});
    return backbone->read(std::vector<text::Encoding>(count, {std::vector<Token>(tokens, 1)}),
                          turns);
  };

  std::jthread app;
  const auto states = read("owner:flood", 3, kTokensPerTurn, [&] {
    if (app.joinable()) return false;
    app = std::jthread([&] { read("owner:app", 1, 7); });
    return !eventually([&] { return lock.waiting() == 1; });
  });
  app.join();
  const std::vector<std::vector<size_t>> expected{{512}, {7}, {512}, {512}};
  EXPECT_EQ(decoder.steps, expected);
  EXPECT_EQ(states, read("owner:flood", 3, kTokensPerTurn));
}

TEST(FairLock, GoesRoundTheGroupsAndThenTheirMembers) {
  FairLock lock;
  const protocol::Tenant first = protocol::tenant_named("voter:a");
  lock.lock(first);
  std::string order;
  std::vector<std::jthread> threads;
  for (const std::string name :
       {"voter:a", "voter:a", "voter:b", "voter:c", "owner:x", "owner:x"}) {
    threads.emplace_back([&, name] {
      const protocol::Tenant tenant = protocol::tenant_named(name);
      lock.lock(tenant);
      order += name.back();
      lock.unlock();
    });
    EXPECT_TRUE(eventually([&] { return lock.waiting() == threads.size(); }));
  }
  lock.unlock();
  threads.clear();
  EXPECT_EQ(order, "xbxcaa");
}

TEST(Compute, IsStalledOnlyWhileOneTurnFinishesNoTask) {
  backend::Compute compute(2);
  const auto is_stalled = [&] {
    const bool stalled = compute.stalled_for() > Seconds(0);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return stalled;
  };
  EXPECT_FALSE(is_stalled() || is_stalled());
  const std::scoped_lock turn(compute);
  EXPECT_FALSE(is_stalled());
  EXPECT_TRUE(is_stalled());
  compute.pool().for_each(1, [](size_t /*index*/, int /*thread*/) {});
  EXPECT_FALSE(is_stalled());
  EXPECT_TRUE(is_stalled());
  compute.note_step();
  EXPECT_FALSE(is_stalled());
}

}  // namespace
}  // namespace paddock::scoring
