#include "model/vllm/socket_folder.h"

#include "base/error.h"

namespace paddock::vllm {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "paddock-vllm-";
constexpr std::string_view kLockFile = "lock";

// A socket's path has at most 107 bytes, of which our folder takes 30 and vLLM's names 37.
Path parent_folder() {
  constexpr size_t kMaxLength = 40;
  const Path usual = fs::temp_directory_path();
  return usual.native().size() <= kMaxLength ? usual : "/tmp";
}

void remove_abandoned(const Path& parent) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) {
    const Path lock = entry.path() / kLockFile;
    // Another user's folder cannot be entered, so its lock is not found.
    if (!entry.path().filename().native().starts_with(kPrefix) || entry.is_symlink(ignored) ||
        !is_regular_file(symlink_status(lock, ignored))) {
      continue;
    }
    try {
      if (FileLock::try_take(lock, FileLock::Kind::Exclusive)) remove_all(entry.path(), ignored);
    } catch (const Error&) {
      continue;  // another process has just removed it
    }
  }
}

}  // namespace

SocketFolder::SocketFolder() : folder_(parent_folder(), kPrefix) {
  permissions(path(), fs::perms::owner_all);
  // Renamed once it is held, so that nobody finds it free in between.
  const Path draft = path() / "new-lock";
  lock_.emplace(FileLock::take(draft, FileLock::Kind::Exclusive, {}));
  fs::rename(draft, path() / kLockFile);
  remove_abandoned(path().parent_path());
}

}  // namespace paddock::vllm
