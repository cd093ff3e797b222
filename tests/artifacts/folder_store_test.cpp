#include <gmock/gmock.h>

#include "artifacts/artifact_store.h"
#include "support/artifacts.h"
#include "support/errors.h"

namespace paddock::artifacts {
namespace {

class FolderStoreTest : public testing::Test {
 protected:
  Path weights_of(const std::string& key) const {
    return Path(store->location(key)) / kWeightsFile;
  }

  TemporaryFolder folder;
  Path draft = folder.path() / "draft";
  std::unique_ptr<ArtifactStore> store = open_folder_store(folder.path() / "artifacts");
};

TEST_F(FolderStoreTest, KeepsAnArtifactUnderItsRecipeUntilItIsRemoved) {
  const Manifest manifest = read_manifest(write_stub_artifact(draft, "one"));
  const std::string key = store->put(draft);
  EXPECT_EQ(key, reuse_key(manifest.recipe));
  EXPECT_EQ(store->find(key), manifest);
  EXPECT_FALSE(std::filesystem::exists(draft));

  store->remove(key);
  EXPECT_FALSE(store->find(key));
  EXPECT_FALSE(std::filesystem::exists(store->location(key)));
}

TEST_F(FolderStoreTest, RefusesFilesThatDifferFromTheManifest) {
  const std::string key = store->put(write_stub_artifact(draft, "one"));
  write_file(write_stub_artifact(draft, "one") / kWeightsFile, "WEIGHTS");
  EXPECT_THAT([&] { store->put(draft); }, fails_with(ErrorKind::Invalid, "model.gguf"));
  EXPECT_EQ(read_file(weights_of(key)), "weights");
}

TEST_F(FolderStoreTest, ADamagedArtifactIsNotReusedButReplaced) {
  const std::string key = store->put(write_stub_artifact(draft, "one"));
  write_file(weights_of(key), "cut");
  EXPECT_FALSE(store->find(key));
  store->put(write_stub_artifact(draft, "one"));
  EXPECT_TRUE(store->find(key));
}

TEST_F(FolderStoreTest, AKeyCannotLeadOutOfTheStore) {
  EXPECT_THAT([&] { store->remove("../draft"); },
              fails_with(ErrorKind::Internal, "not an artifact"));
}

}  // namespace
}  // namespace paddock::artifacts
