#include "domain/protocol/tenants/tenant.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "domain/protocol/tenants/fair_limit.h"
#include "support/threads.h"

namespace paddock::protocol {
namespace {

TEST(Tenant, AWorkerCanTellTenantsAndGroupsApartWithoutTheirNames) {
  const auto heard = [](const char* name, const char* secret = "key") {
    return parse_tenant_header(to_header(tenant_named(name), secret));
  };
  EXPECT_EQ(heard("owner:a/b\r\n"), heard("owner:a/b\r\n"));
  EXPECT_THAT(heard("owner:a/b\r\n").member, testing::MatchesRegex("[0-9a-f]{64}"));
  EXPECT_NE(heard("owner:a").group, heard("owner:b").group);
  EXPECT_NE(heard("owner:voters").group, heard("voter:a").group);
  EXPECT_EQ(heard("voter:a").group, heard("voter:b").group);
  EXPECT_NE(heard("voter:a").member, heard("voter:b").member);
  EXPECT_NE(heard("owner:a").member, heard("owner:a", "other key").member);
  EXPECT_EQ(parse_tenant_header(""), Tenant());
}

struct Places {
  // How many more it gets.
  size_t flood(std::string_view name) {
    const size_t before = held.size();
    while (auto place = limit.try_take(tenant_named(name))) held.push_back(std::move(place));
    return held.size() - before;
  }

  FairLimit limit{12};
  std::vector<std::unique_ptr<FairLimit::Place>> held;
};

TEST(FairLimit, AFloodFillsItAndOthersStillGetTheirShare) {
  Places places;
  EXPECT_EQ(places.flood("owner:a"), 12);
  EXPECT_EQ(places.flood("owner:b"), 6);
  EXPECT_EQ(places.flood("owner:c"), 4);
  EXPECT_EQ(places.flood("owner:a"), 0);
  places.held.clear();
  EXPECT_EQ(places.flood("owner:c"), 12);
}

TEST(FairLimit, VotersShareOneGroupsPlacesHoweverManyTheyAre) {
  Places places;
  EXPECT_EQ(places.flood("voter:flood"), 12);
  EXPECT_EQ(places.flood("voter:honest"), 6);
  for (int i = 0; i < 1000; ++i) places.flood(fmt::format("voter:{}", i));
  EXPECT_EQ(places.held.size(), 24);
  EXPECT_EQ(places.flood("owner:app"), 6);
}

TEST(FairLimit, ThreadsGiveBackAllThatTheyTake) {
  Places places;
  on_threads(4, [&](int thread) {
    const Tenant tenant = tenant_named(fmt::format("owner:{}", thread));
    for (int i = 0; i < 100; ++i) EXPECT_NE(places.limit.try_take(tenant), nullptr);
  });
  EXPECT_EQ(places.flood("owner:0"), 12);
}

}  // namespace
}  // namespace paddock::protocol
