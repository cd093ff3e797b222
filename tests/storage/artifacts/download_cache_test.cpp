#include "storage/artifacts/download_cache.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "support/errors.h"

namespace paddock::artifacts {
namespace {

namespace fs = std::filesystem;

class DownloadCacheTest : public testing::Test {
 protected:
  DownloadCache::Entry get(const std::string& id, uint64_t announced_bytes = 7) {
    return cache.get({id, announced_bytes, [&](const Path& into) {
                        ++downloads;
                        write_file(into / "file", "weights");
                      }});
  }

  TemporaryFolder folder;
  DownloadCache cache{folder.path()};
  std::atomic<int> downloads = 0;
};

TEST_F(DownloadCacheTest, ManyWhoWantTheSameShareOneDownload) {
  std::vector<std::jthread> users(6);
  for (std::jthread& user : users) {
    user = std::jthread([&] { EXPECT_EQ(read_file(get("a").folder / "file"), "weights"); });
  }
  users.clear();
  EXPECT_EQ(downloads, 1);
}

TEST_F(DownloadCacheTest, AFailedDownloadOrALostFileIsMadeGood) {
  const auto breaking = [](const Path& into) {
    write_file(into / "file", "WEIGHTS");
    fail(ErrorKind::Unavailable, "cut");
  };
  EXPECT_THAT([&] { cache.get({"a", 7, breaking}); }, fails_with(ErrorKind::Unavailable, "cut"));
  EXPECT_EQ(read_file(get("a").folder / "file"), "weights");
  fs::remove(get("a").folder / "file");
  EXPECT_EQ(read_file(get("a").folder / "file"), "weights");
}

TEST_F(DownloadCacheTest, RoomIsMadeOnlyFromWhatNobodyUses) {
  const DownloadCache::Entry used = get("used");
  const Path idle = get("idle").folder;
  get("small");
  EXPECT_TRUE(fs::exists(idle));
  get("huge", fs::space(folder.path()).capacity);
  EXPECT_FALSE(fs::exists(idle));
  EXPECT_TRUE(fs::exists(used.folder));
}

TEST_F(DownloadCacheTest, WhatHasBeenIdleForAWeekGoes) {
  const Path idle = get("idle").folder;
  get("other");
  fs::last_write_time(idle.parent_path() / "users",
                      fs::file_time_type::clock::now() - std::chrono::days(8));
  get("other");
  EXPECT_FALSE(fs::exists(idle));
}

}  // namespace
}  // namespace paddock::artifacts
