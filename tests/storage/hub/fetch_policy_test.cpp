#include "storage/hub/fetch_policy.h"

#include "base/log.h"
#include "storage/hub/fake_hub.h"
#include "storage/hub/snapshot.h"
#include "support/errors.h"

namespace paddock::hub {
namespace {

class SharedCache : public testing::Test {
 protected:
  SharedCache() { log::configure(log::Level::Error, log::Format::Text); }

  Snapshot open_for(const Reader& reader) const {
    return {parse_repo("org/model@" + kCommit),
            {.endpoint = hub.url(),
             .cache = cache.path(),
             .token = "the server's",
             .policy = {.reader = reader},
             .wait = [](auto) {}}};
  }

  void take_hub_down() {
    hub.fault = [](http::Call&) { return bare(503); };
  }

  FakeHub hub;
  TemporaryFolder cache;
};

TEST_F(SharedCache, WithTheHubDownItServesOnlyWhatAReaderIsKnownToHaveAccessTo) {
  open_for({.token = "ann's"});
  take_hub_down();
  EXPECT_THAT([&] { open_for({}); }, fails_with(ErrorKind::Unavailable, "cannot fetch"));
  EXPECT_THAT([&] { open_for({.token = "bo's"}); }, fails_with(ErrorKind::Unavailable, "cannot"));
  EXPECT_EQ(open_for({.commits = {kCommit}}).revision(), kCommit);
  EXPECT_EQ(open_for({.allowed_repos = {"org/model"}}).revision(), kCommit);

  hub.fault = nullptr;
  open_for({});
  take_hub_down();
  EXPECT_EQ(open_for({}).revision(), kCommit);
}

TEST_F(SharedCache, TheHubsRefusalOutranksHavingBeenPublic) {
  open_for({});
  hub.fault = [](http::Call&) { return bare(401); };
  EXPECT_THAT([&] { open_for({}); }, fails_with(ErrorKind::NotFound, "private"));
}

TEST(Reader, BorrowsTheTokenForWholeNamesAlone) {
  const Reader reader{.allowed_repos = {"Org/Model", "team/*"}};
  for (const char* repo : {"org/model", "team/any"}) EXPECT_TRUE(reader.may_borrow_token(repo));
  for (const char* repo : {"org/model-2", "team-2/any"}) {
    EXPECT_FALSE(reader.may_borrow_token(repo));
  }
  for (const char* pattern : {"org", "org/model*", "*/model", "org/model@main", ""}) {
    EXPECT_THAT([&] { check_repo_pattern(pattern); }, fails_with(ErrorKind::Invalid, "org/*"));
  }
}

TEST(FolderSnapshot, NoticesAFileThatIsWrittenWhileItIsOpen) {
  const TemporaryFolder folder;
  write_file(folder.path() / "model.safetensors", "first");
  const Snapshot snapshot({.folder = folder.path()}, {});
  write_file(folder.path() / "optimizer.pt", "is never read");
  snapshot.require_unchanged();
  write_file(folder.path() / "model.safetensors", "second");
  EXPECT_THAT([&] { snapshot.require_unchanged(); }, fails_with(ErrorKind::Invalid, "written to"));
}

}  // namespace
}  // namespace paddock::hub
