#include "server/lifecycle/jobs/leadership.h"

#include "server/lifecycle/fixture.h"
#include "server/store/operations/leases.h"
#include "support/threads.h"

namespace paddock::lifecycle {
namespace {

using enum Leadership::Candidacy;
using LeadershipTest = LifecycleFixture;

TEST_F(LeadershipTest, OneLeadsUntilItStopsAndTheNextTakesOverAtOnce) {
  std::optional<Leadership> first(std::in_place, *database, clock, Standing);
  Leadership second(*database, clock, Standing);
  for (int round = 0; round < 10; ++round) {
    clock.advance(Leadership::kLease / 3);
    first->campaign();
    second.campaign();
    EXPECT_TRUE(first->is_leader());
    EXPECT_FALSE(second.is_leader());
  }
  first.reset();
  second.campaign();
  EXPECT_TRUE(second.is_leader());
}

TEST_F(LeadershipTest, AKilledLeaderIsReplacedWhenItsLeaseEnds) {
  store::take_lease(*database, "leader", "killed", clock.now(),
                    after(clock.now(), Leadership::kLease));
  Leadership next(*database, clock, Standing);
  EXPECT_FALSE(next.is_leader());
  clock.advance(Leadership::kLease);
  next.campaign();
  EXPECT_TRUE(next.is_leader());
}

TEST_F(LeadershipTest, OneThatCannotRenewStepsDownBeforeItsLeaseEnds) {
  const Leadership leader(*database, clock, Standing);
  database->run("DROP TABLE leases");
  clock.advance(Leadership::kLease * 0.8);
  EXPECT_FALSE(leader.is_leader());
}

TEST_F(LeadershipTest, OneThatWakesAfterItsLeaseDoesNotTakeItBack) {
  Leadership stalled(*database, clock, Standing);
  ManualClock later;
  later.advance(Leadership::kLease);
  const Leadership next(*database, later, Standing);
  clock.advance(Leadership::kLease);
  stalled.campaign();
  EXPECT_TRUE(next.is_leader());
  EXPECT_FALSE(stalled.is_leader());
}

TEST_F(LeadershipTest, ServersThatAllWantToLeadNeverDoAtOnce) {
  std::array<Leadership, 2> servers{{{*database, clock, OnDemand}, {*database, clock, OnDemand}}};
  std::array<std::atomic<int>, 2> at_work{};
  std::atomic<int> led = 0;
  on_threads(4, [&](int thread) {
    const int own = thread % 2;
    for (int round = 0; round < 10; ++round) {
      servers[own].lead([&] {
        ++at_work[own];
        ++led;
        servers[1 - own].campaign();
        EXPECT_FALSE(servers[1 - own].is_leader());
        EXPECT_EQ(at_work[1 - own], 0);
        --at_work[own];
      });
    }
  });
  EXPECT_GT(led, 0);
}

TEST_F(LeadershipTest, ACommandLeadsOnlyForItsWorkAndOnlyIfNobodyDoes) {
  Leadership command(*database, clock, OnDemand);
  EXPECT_FALSE(command.is_leader());
  EXPECT_TRUE(command.lead([&] { EXPECT_TRUE(command.is_leader()); }));
  EXPECT_THROW(command.lead([] { fail(ErrorKind::Invalid, "no"); }), Error);

  Leadership server(*database, clock, Standing);
  EXPECT_TRUE(server.lead([] {}));
  EXPECT_TRUE(server.is_leader());
  EXPECT_FALSE(command.lead([] { FAIL(); }));
}

}  // namespace
}  // namespace paddock::lifecycle
