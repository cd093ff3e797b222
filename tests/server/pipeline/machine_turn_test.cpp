#include "server/pipeline/machine_turn.h"

#include <atomic>
#include <latch>
#include <thread>

#include "support/errors.h"

namespace paddock::pipeline {
namespace {

using enum FileLock::Kind;

void never_waits() { FAIL() << "it had to wait"; }

TEST(MachineTurn, OneThatWantsToBeAloneWaitsForAllAndIsNotOvertaken) {
  const TemporaryFolder folder;
  std::optional<MachineTurn> first(std::in_place, folder.path(), std::stop_token());
  std::optional<MachineTurn> second(std::in_place, folder.path(), std::stop_token());
  first->take(Shared, never_waits);
  second->take(Shared, never_waits);

  std::atomic<bool> has_been_alone = false;
  std::latch is_waiting(1);
  const std::jthread profile([&] {
    MachineTurn turn(folder.path(), {});
    turn.take(Exclusive, [&] { is_waiting.count_down(); });
    has_been_alone = true;
  });
  is_waiting.wait();
  first.reset();
  EXPECT_FALSE(has_been_alone);
  second->take(Shared, [] {});
  EXPECT_TRUE(has_been_alone);
}

TEST(MachineTurn, AStopGivesUpATurnAndEndsAWait) {
  const TemporaryFolder folder;
  std::stop_source hung_stop;
  MachineTurn hung(folder.path(), hung_stop.get_token());
  hung.take(Exclusive, never_waits);

  std::stop_source stop;
  MachineTurn cancelled(folder.path(), stop.get_token());
  EXPECT_THAT([&] { cancelled.take(Shared, [&] { stop.request_stop(); }); },
              fails_with(ErrorKind::Unavailable, "stopped"));

  hung_stop.request_stop();
  MachineTurn(folder.path(), {}).take(Exclusive, never_waits);
}

}  // namespace
}  // namespace paddock::pipeline
