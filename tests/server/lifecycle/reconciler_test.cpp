#include "server/lifecycle/jobs/reconciler.h"

#include "server/lifecycle/fixture.h"

namespace paddock::lifecycle {
namespace {

using enum submission::Change;
using Reconciling = LifecycleFixture;

struct ListFleet final : Fleet {
  std::vector<store::Instance> instances() const override { return running; }
  void release(const std::string& id) override {
    std::erase_if(running, [&](const auto& instance) { return instance.submission_id == id; });
  }

  std::vector<store::Instance> running;
};

TEST_F(Reconciling, RecordsWorkersAndReleasesThoseNoLongerWanted) {
  const std::string id = deploy();
  ListFleet fleet;
  fleet.running = {{id, "http://worker", clock.now()}};
  Reconciler reconciler(*database, clock, fleet);
  const auto listed = [&] { return store::list_instances(*database, id, clock.now()); };
  reconciler.reconcile();
  EXPECT_EQ(listed(), fleet.running);

  clock.advance(Seconds(60));
  EXPECT_THAT(listed(), testing::IsEmpty()) << "a silent server's rows must lapse";
  reconciler.reconcile();
  EXPECT_THAT(listed(), testing::SizeIs(1));

  submissions.change(id, Deactivate, "ada");
  reconciler.reconcile();
  EXPECT_THAT(fleet.running, testing::IsEmpty());
  EXPECT_THAT(listed(), testing::IsEmpty());
}

}  // namespace
}  // namespace paddock::lifecycle
