// What every store must do. It runs on folders, or on the bucket that PADDOCK_TEST_S3 names.
#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "base/crypto/hash.h"
#include "base/os/machine.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/local_copy.h"
#include "support/artifacts.h"
#include "support/errors.h"

namespace paddock::artifacts {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

// No stretch of it repeats, so a part in the wrong place shows.
std::string noise(size_t size) {
  std::string bytes(size, '\0');
  std::mt19937 random(size);
  for (size_t at = 0; at < size; at += 509) bytes[at] = static_cast<char>(random());
  return bytes;
}

class StoreContract : public testing::Test {
 protected:
  std::string weights_of(const std::string& key) const {
    return read_file(LocalCopy(store->location(key), LocalCopy::Of::Artifact).folder() /
                     kWeightsFile);
  }

  void add_file(const std::string& path, std::string_view content) const {
    write_file(folder.path() / "file", content);
    files->move_in(folder.path() / "file", path);
  }

  TemporaryFolder folder;
  Path draft = folder.path() / "draft";
  std::string location = environment_variable("PADDOCK_TEST_S3").value_or(folder.path()) +
                         "/a prefix+é/" + random_hex(4);
  std::unique_ptr<ArtifactStore> store = open_store(location);
  std::unique_ptr<FileStore> files = open_file_store(location);
};

TEST_F(StoreContract, KeepsAnArtifactUnderItsRecipeUntilItIsRemoved) {
  const Manifest manifest = read_manifest(write_stub_artifact(draft, "one"));
  const std::string key = store->put(draft);
  EXPECT_EQ(key, reuse_key(manifest.recipe));
  EXPECT_EQ(store->find(key), manifest);
  EXPECT_FALSE(std::filesystem::exists(draft));

  store->remove(key);
  EXPECT_FALSE(store->find(key));
  EXPECT_THAT(files->list(key), IsEmpty());
  store->remove(key);
}

TEST_F(StoreContract, WeightsOfAnySizeComeBackAsTheyWent) {
  for (const size_t size : {0, 1, 5'242'881, 8'388'608, 8'388'609, 17'000'000}) {
    const std::string weights = noise(size);
    uint64_t reported = 0;
    const Watch watch{[&](uint64_t done, uint64_t total) {
      EXPECT_GE(done, std::exchange(reported, done));
      EXPECT_EQ(total, size);
    }};
    const std::string key = store->put(write_stub_artifact(draft, "one", weights), watch);
    EXPECT_TRUE(weights_of(key) == weights) << size;
    EXPECT_EQ(reported, size);
  }
}

TEST_F(StoreContract, ACopyLeavesItsSourceAndDoesNotFollowIt) {
  const std::string key = store->put_copy(write_stub_artifact(draft, "one"));
  File(draft / kWeightsFile, File::Mode::Update).write_at(0, std::as_bytes(std::span("W", 1)));
  EXPECT_EQ(read_file(draft / kWeightsFile), "Weights");
  EXPECT_EQ(weights_of(key), "weights");
}

TEST_F(StoreContract, RefusesFilesThatDifferFromTheManifest) {
  const std::string key = store->put(write_stub_artifact(draft, "one"));
  write_file(write_stub_artifact(draft, "one") / kWeightsFile, "WEIGHTS");
  EXPECT_THAT([&] { store->put(draft); }, fails_with(ErrorKind::Invalid, "model.gguf"));
  EXPECT_EQ(weights_of(key), "weights");
}

TEST_F(StoreContract, ADamagedArtifactIsNotReusedButReplaced) {
  for (const std::string_view name : {kWeightsFile, kManifestFile}) {
    const std::string key = store->put(write_stub_artifact(draft, "one"));
    add_file(fmt::format("{}/{}", key, name), "cut");
    EXPECT_FALSE(store->find(key));
    store->put(write_stub_artifact(draft, "one"));
    EXPECT_TRUE(store->find(key));
  }
}

TEST_F(StoreContract, AnArtifactOfALaterVersionIsNeitherReusedNorReplaced) {
  const std::string key = store->put(write_stub_artifact(draft, "one"));
  const std::string path = fmt::format("{}/{}", key, kManifestFile);
  const std::string later = fmt::format(R"({{"version": {}}})", kManifestVersion + 1);
  add_file(path, later);
  const auto is_refused = fails_with(ErrorKind::Invalid, "upgrade Paddock");
  EXPECT_THAT([&] { store->find(key); }, is_refused);
  EXPECT_THAT([&] { store->put(write_stub_artifact(draft, "one")); }, is_refused);
  files->copy_out(path, folder.path() / "manifest");
  EXPECT_EQ(read_file(folder.path() / "manifest"), later);
}

TEST_F(StoreContract, AStoppedPutLeavesNoArtifact) {
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_THAT([&] { store->put(write_stub_artifact(draft, "one"), {.stop = stopped.get_token()}); },
              fails_with(ErrorKind::Unavailable, ""));
  store->remove_leftovers(system_clock().now());
  EXPECT_THAT(store->list(), IsEmpty());
}

TEST_F(StoreContract, WritersOfOneKeyLeaveItWhole) {
  const auto write = [&](const std::string& weights) {
    open_store(location)->put(write_stub_artifact(folder.path() / weights, "one", weights));
  };
  std::array writers{std::jthread(write, "first"), std::jthread(write, "other")};
  for (std::jthread& writer : writers) writer.join();
  const std::string key = store->list().at(0).key;
  EXPECT_EQ(store->find(key).value().files.at(0).sha256, sha256(weights_of(key)));
}

TEST_F(StoreContract, ListsArtifactsWholeOrNotButNothingElse) {
  const Time before = system_clock().now() - std::chrono::seconds(2);
  const std::string key = store->put_copy(write_stub_artifact(draft, "one"));
  const std::string unfinished(key.size(), '0');
  add_file(unfinished + "/model.gguf", "1234");
  add_file("uploads/upload_1/config.json", "{}");
  add_file("cafe/notes.txt", "someone else's");

  const std::vector<StoredArtifact> stored = store->list();
  ASSERT_THAT(stored, ElementsAre(Field(&StoredArtifact::key, unfinished),
                                  Field(&StoredArtifact::key, key)));
  EXPECT_EQ(stored[0].bytes, 4);
  EXPECT_EQ(stored[1].bytes, 7 + std::filesystem::file_size(draft / kManifestFile));
  EXPECT_GT(stored[1].written, before);
  EXPECT_LE(stored[1].written, system_clock().now());
}

TEST_F(StoreContract, AKeyOrAPathCannotLeadOutOfTheStore) {
  EXPECT_THAT([&] { store->remove("../draft"); },
              fails_with(ErrorKind::Internal, "not an artifact"));
  for (const char* path : {"", "..", "a/../..", "/a"}) {
    EXPECT_THAT([&] { files->remove(path); }, fails_with(ErrorKind::Internal, "leads out"));
  }
}

TEST_F(StoreContract, AFolderKeepsFilesOfAnyNameApartFromItsNeighbours) {
  const std::vector<std::string> names{"a b+c&d=<e>'%41?#.txt", "sub/é.json"};
  for (const std::string& name : names) add_file("uploads/one/" + name, name);
  add_file("uploads/one2/other", "");
  EXPECT_THAT(files->list("uploads/one"),
              ElementsAre(Field(&StoredFile::name, names[0]), Field(&StoredFile::name, names[1])));
  const LocalCopy copy(files->location("uploads/one"), LocalCopy::Of::Folder);
  for (const std::string& name : names) EXPECT_EQ(read_file(copy.folder() / name), name);

  files->remove("uploads/one");
  EXPECT_THAT(files->list("uploads"), ElementsAre(Field(&StoredFile::name, "one2/other")));
}

TEST_F(StoreContract, AFileCopiedOutReplacesALongerOne) {
  const Path copy = folder.path() / "new/copy";
  const auto copy_out = [&] { files->copy_out("uploads/one/file", copy); };
  EXPECT_THAT(copy_out, fails_with(ErrorKind::NotFound, "uploads/one/file"));
  for (const char* content : {"the first", "second", ""}) {
    add_file("uploads/one/file", content);
    copy_out();
    EXPECT_EQ(read_file(copy), content);
  }
}

TEST_F(StoreContract, ALocalCopyFollowsAReplacedFile) {
  for (const char* content : {"old", "new"}) {
    add_file("uploads/one/config.json", content);
    const LocalCopy copy(files->location("uploads/one"), LocalCopy::Of::Tokenizer);
    EXPECT_EQ(read_file(copy.folder() / "config.json"), content);
  }
}

}  // namespace
}  // namespace paddock::artifacts
