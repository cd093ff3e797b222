#include "server/lifecycle/uploads.h"

#include "server/lifecycle/fixture.h"

namespace paddock::lifecycle {
namespace {

using enum submission::Change;

class UploadTest : public LifecycleFixture {
 protected:
  // `meanwhile` runs when the file has begun to arrive.
  uint64_t add(
      std::string_view name, std::string_view bytes, const submission::Owner& owner = {"ada"},
      const std::function<void()>& meanwhile = [] {}) {
    const auto read = [&](uint64_t max_bytes, const Uploads::Sink& sink) {
      if (bytes.size() > max_bytes) fail(ErrorKind::Invalid, "too long");
      sink(bytes);
      meanwhile();
    };
    return uploads.add_file(id, owner, name, {read, bytes.size()});
  }

  std::string submit_upload() { return submit({{"model_repo", "tiny"}, {"upload", id}}); }

  bool outlives_sweep() {
    clock.advance(std::chrono::days(2));
    uploads.remove_expired();
    return std::filesystem::exists(uploads.folder_of(id));
  }

  std::filesystem::space_info disk{.capacity = 100, .available = 100};
  std::unique_ptr<artifacts::FileStore> files = artifacts::open_folder_file_store(folder.path());
  Uploads uploads{*database,
                  clock,
                  *files,
                  folder.path() / "receiving",
                  {.max_size = 10, .quota = 15, .measure_disk = [&](const Path&) { return disk; }}};
  std::string id = uploads.create({"ada"});
};

TEST_F(UploadTest, FilesStayInsideTheFolderAndTheLimit) {
  EXPECT_EQ(add("sub/a", "123456"), 6);
  EXPECT_EQ(add("sub/a", "1234567"), 7);
  EXPECT_THAT([&] { add("b", "1234"); }, fails_with(ErrorKind::Invalid, "too long"));
  for (const char* name : {"../a", "/a", "sub/../../a", "", "a//b", "a/b/c/d/e"}) {
    EXPECT_THAT([&] { add(name, "1"); }, fails_with(ErrorKind::Invalid, "cannot name a file"));
  }
  EXPECT_THAT([&] { add("b", "1", {"bo"}); }, fails_with(ErrorKind::NotFound, "bo has no upload"));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(uploads.folder_of(id))), 1);
}

TEST_F(UploadTest, EmptyFilesCountTowardsALimitToo) {
  add("first", "");
  for (int i = 1; i < 2000; ++i) {
    const File file(uploads.folder_of(id) / std::to_string(i), File::Mode::Replace);
  }
  EXPECT_EQ(add("first", "1"), 1);
  EXPECT_THAT([&] { add("more", ""); }, fails_with(ErrorKind::Invalid, "may have 2000 files"));
}

TEST_F(UploadTest, ASubmittedOneIsFrozenAndKeptUntilTeardown) {
  add("a", "1");
  const std::string submitted = submit_upload();
  EXPECT_THAT([&] { add("a", "1"); }, fails_with(ErrorKind::Invalid, "cannot change"));
  EXPECT_TRUE(outlives_sweep());

  submissions.change(submitted, Cancel, "ada");
  submissions.change(submitted, Teardown, "ada");
  EXPECT_THAT([&] { add("a", "1"); }, fails_with(ErrorKind::Invalid, "cannot change"));
  EXPECT_FALSE(outlives_sweep());
  EXPECT_THAT([&] { submissions.change(submitted, Redeploy, "ada"); },
              fails_with(ErrorKind::NotFound, "submit the folder again"));
}

TEST_F(UploadTest, APolicysTeardownKeepsItUntilSomeoneAsks) {
  add("a", "1");
  const std::string submitted = submit_upload();
  claim(submitted).value().succeed();
  database->transact([&](store::Sql& sql) {
    submissions.change_if(sql, submitted, submission::Status::Deployed, Teardown, {"arena"});
  });
  EXPECT_EQ(record(submitted).status, submission::Status::TornDown);
  EXPECT_TRUE(outlives_sweep());
  submissions.change(submitted, Teardown, "ada");
  EXPECT_FALSE(outlives_sweep());
}

TEST_F(UploadTest, AFileOnItsWayDoesNotLandAfterTheSubmit) {
  add("a", "old");
  EXPECT_THAT([&] { add("a", "new", {"ada"}, [&] { submit_upload(); }); },
              fails_with(ErrorKind::Invalid, "cannot change"));
  EXPECT_EQ(read_file(uploads.folder_of(id) / "a"), "old");
}

TEST_F(UploadTest, ASubmitWaitsForAFileThatIsBeingMovedIntoPlace) {
  store::save_arrival(*database, {"other", id, 1, true, clock.now() + std::chrono::hours(1)});
  EXPECT_THAT([&] { submit_upload(); }, fails_with(ErrorKind::Busy, "being stored"));
  clock.advance(std::chrono::hours(2));  // its server died
  EXPECT_EQ(record(submit_upload()).spec.upload, id);
}

TEST_F(UploadTest, FilesOnTheirWayCountTowardsTheLimits) {
  add("a", "123456", {"ada"}, [&] {
    EXPECT_THAT([&] { add("b", "12345"); }, fails_with(ErrorKind::Invalid, "max_upload_size"));
  });
  EXPECT_EQ(add("b", "1234"), 4);
}

TEST_F(UploadTest, AFileOfUnknownSizeIsStoppedAsItPassesTheQuota) {
  add("a", "1234567890");
  id = uploads.create({"ada"});
  int sent = 0;
  const auto trickle = [&](uint64_t, const Uploads::Sink& sink) {
    for (; sent < 10; ++sent) sink("x");
  };
  EXPECT_THAT([&] { uploads.add_file(id, {"ada"}, "a", {trickle}); },
              fails_with(ErrorKind::Denied, "quota"));
  EXPECT_EQ(sent, 5);
}

TEST_F(UploadTest, TheQuotaCoversAllOfOneOwnersUploadsAndNoOthers) {
  add("a", "1234567890");
  const std::string first = std::exchange(id, uploads.create({"ada"}));
  EXPECT_THAT([&] { add("a", "123456"); }, fails_with(ErrorKind::Denied, "quota of 15"));
  const std::string second = std::exchange(id, uploads.create({"bo"}));
  EXPECT_EQ(add("a", "123456", {"bo"}), 6);

  EXPECT_THAT([&] { uploads.remove(first, {"bo"}); }, fails_with(ErrorKind::NotFound, "no upload"));
  EXPECT_EQ(uploads.remove(first, {"ada"}), 10);
  id = second;
  EXPECT_EQ(add("a", "123456"), 6);
  EXPECT_THAT(uploads.list({"ada"}), testing::SizeIs(1));
  EXPECT_THAT(uploads.list({"root", true}), testing::SizeIs(2));
}

TEST_F(UploadTest, ADeveloperLeavesAsMuchAsTheyTakeAndNobodyFillsTheDisk) {
  disk.available = 19;
  EXPECT_THAT([&] { add("a", "1234567890"); }, fails_with(ErrorKind::Denied, "would have left"));
  EXPECT_THAT([&] { add("a", "1234567890", {"ada", true}); },
              fails_with(ErrorKind::Unavailable, "too full"));
  EXPECT_EQ(add("a", "123456789"), 9);
}

TEST_F(UploadTest, UnusedOnesAreLimitedInNumber) {
  for (int i = 1; i < 100; ++i) uploads.create({"ada"});
  EXPECT_THAT([&] { uploads.create({"ada"}); }, fails_with(ErrorKind::Denied, "100 uploads"));
  submit_upload();
  EXPECT_NE(uploads.create({"ada"}), id);
}

}  // namespace
}  // namespace paddock::lifecycle
