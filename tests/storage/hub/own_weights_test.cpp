#include "storage/hub/own_weights.h"

#include "storage/hub/fake_hub.h"
#include "support/errors.h"

namespace paddock::hub {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;
using testing::SizeIs;

class OwnDownloads : public testing::Test {
 protected:
  Snapshot open() const {
    return {parse_repo("org/model"), {.endpoint = hub.url(), .cache = folder.path()}};
  }
  std::vector<OwnWeights> own() const { return list_own_weights(folder.path()); }

  FakeHub hub;
  TemporaryFolder folder;
  const RepoCache cache{folder.path(), "org/model"};
  const std::string weights = FakeHub::weights();
  const std::string hash = sha256(weights);
};

TEST_F(OwnDownloads, WeightsGoWithTheirLinksAndCanBeFetchedAgain) {
  const Path config = open().fetch("config.json");
  const Path link = open().fetch("model.safetensors");
  ASSERT_THAT(own(), SizeIs(1));
  EXPECT_EQ(own()[0].repo, "org/model");
  EXPECT_EQ(own()[0].bytes, weights.size());
  EXPECT_TRUE(remove_own_weights(folder.path(), own()[0]));
  EXPECT_FALSE(fs::is_symlink(link) || fs::exists(cache.blob(hash)));
  EXPECT_TRUE(fs::exists(config));
  EXPECT_EQ(read_file(open().fetch("model.safetensors")), weights);
}

TEST_F(OwnDownloads, WhatAnotherProgramFetchedOrBeganIsNotOurs) {
  make_folder(cache.blob(hash).parent_path());
  for (const Path& theirs : {cache.blob(hash), cache.partial(hash)}) {
    fs::remove(cache.blob(hash));
    write_file(theirs, theirs == cache.blob(hash) ? weights : weights.substr(0, 100));
    open().fetch("model.safetensors");
    EXPECT_THAT(own(), IsEmpty());
  }
}

TEST_F(OwnDownloads, WhatAnotherProgramHasWrittenSinceIsNoLongerOurs) {
  open().fetch("model.safetensors");
  const OwnWeights listed = own().at(0);
  fs::last_write_time(cache.blob(hash), fs::file_time_type::clock::now() + std::chrono::hours(1));
  EXPECT_THAT(own(), IsEmpty());
  EXPECT_FALSE(remove_own_weights(folder.path(), listed));
}

TEST_F(OwnDownloads, ADownloadThatWasCutOffCountsToo) {
  const auto cut = [](uint64_t, uint64_t) { fail(ErrorKind::Unavailable, "cut"); };
  EXPECT_THROW(open().fetch("model.safetensors", cut), Error);
  EXPECT_TRUE(remove_own_weights(folder.path(), own().at(0)));
  EXPECT_TRUE(fs::is_empty(cache.blob(hash).parent_path()));
}

TEST_F(OwnDownloads, WeightsStayWhileASnapshotUsesThem) {
  std::optional<Snapshot> snapshot = open();
  snapshot->fetch("model.safetensors");
  EXPECT_TRUE(is_in_use(folder.path(), own().at(0)));
  EXPECT_FALSE(remove_own_weights(folder.path(), own().at(0)));
  snapshot.reset();
  EXPECT_TRUE(remove_own_weights(folder.path(), own().at(0)));
}

}  // namespace
}  // namespace paddock::hub
