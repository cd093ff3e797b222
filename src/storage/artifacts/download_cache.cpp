#include "storage/artifacts/download_cache.h"

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/os/machine.h"
#include "storage/artifacts/file_store.h"

// An entry's folder has the files in "whole", and in "users" a file for each user, which that user
// keeps locked. The system releases such a lock however its process ends.
namespace paddock::artifacts {
namespace {

namespace fs = std::filesystem;

constexpr auto kMaxIdleness = std::chrono::days(7);

File locked(const Path& path) {
  File file(path, File::Mode::Update, 0600);
  file.lock();
  return file;
}

uint64_t bytes_in(const Path& folder) {
  uint64_t bytes = 0;
  const auto files = open_folder_file_store(folder.parent_path());
  for (const StoredFile& file : files->list(folder.filename().string())) bytes += file.bytes;
  return bytes;
}

// Clears away the marks of past users, so the folder's time is when one last came or was seen gone.
bool is_in_use(const Path& users) {
  bool found = false;
  for (const auto& mark : fs::directory_iterator(users)) {
    if (File(mark.path(), File::Mode::Update).try_lock()) {
      fs::remove(mark.path());
    } else {
      found = true;
    }
  }
  return found;
}

}  // namespace

Path DownloadCache::usual_root() {
  if (const auto chosen = environment_variable("PADDOCK_CACHE")) return *chosen;
  if (const auto home = environment_variable("PADDOCK_HOME")) return Path(*home) / "cache";
  if (const auto cache = environment_variable("XDG_CACHE_HOME")) return Path(*cache) / "paddock/s3";
  if (const auto home = environment_variable("HOME")) return Path(*home) / ".cache/paddock/s3";
  return fs::temp_directory_path() / "paddock-cache";
}

// It holds private models, so it is closed to other users.
DownloadCache::DownloadCache(const Path& root) : root_(fs::absolute(root) / "downloads") {
  make_folder(root_);
  fs::permissions(root_, fs::perms::owner_all);
}

DownloadCache::Entry DownloadCache::get(const Wanted& wanted) const {
  const Path home = root_ / require_inside(wanted.id);
  Entry entry{.folder = home / "whole"};
  {
    const File turn = locked(root_ / "lock");
    make_folder(home / "users");
    entry.use = std::make_shared<File>(locked(home / "users" / random_hex(8)));
    make_room(fs::exists(entry.folder) ? 0 : wanted.bytes);
  }
  const File turn = locked(home / "lock");
  if (fs::exists(entry.folder) && bytes_in(entry.folder) == wanted.bytes) return entry;

  const Path drafts = home / "drafts";
  for (const Path& stale : {drafts, entry.folder}) fs::remove_all(stale);
  const TemporaryFolder draft(drafts);
  wanted.download(draft.path());
  move_into_place(draft.path(), entry.folder);
  return entry;
}

void DownloadCache::make_room(uint64_t bytes) const {
  struct Idle {
    fs::file_time_type since;
    Path home;
    uint64_t bytes;
  };
  std::vector<Idle> idle;
  uint64_t held = 0;
  for (const auto& home : fs::directory_iterator(root_)) {
    if (!home.is_directory()) continue;
    const Path users = home.path() / "users";
    make_folder(users);  // a removal that was cut short may have taken it
    const uint64_t size = bytes_in(home.path());
    held += size;
    if (!is_in_use(users)) idle.push_back({fs::last_write_time(users), home.path(), size});
  }

  const uint64_t limit = (held + fs::space(root_).available) / 2;
  const auto long_ago = fs::file_time_type::clock::now() - kMaxIdleness;
  std::ranges::sort(idle, {}, &Idle::since);
  for (const Idle& oldest : idle) {
    if (oldest.since > long_ago && held + bytes <= limit) break;
    fs::remove_all(oldest.home);
    held -= oldest.bytes;
  }
}

}  // namespace paddock::artifacts
