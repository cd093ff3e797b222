#include "server/app/backup/partial_backup.h"

#include "base/error.h"
#include "base/os/disk.h"
#include "server/platform/storage.h"

namespace paddock::app {
namespace {

namespace fs = std::filesystem;

bool holds_anything(const Path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable) &&
         !(fs::is_directory(path) && fs::is_empty(path, unreadable));
}

Path checked_destination(const Path& given, const Path& data_folder) {
  if (given.empty() || given.native().contains("://")) {
    fail(ErrorKind::Invalid, "a backup is a folder on this machine; name a new one");
  }
  std::error_code error;
  Path destination = fs::weakly_canonical(fs::absolute(given), error);
  if (error) fail_on_file("write", given, error.value());
  if (!destination.has_filename()) destination = destination.parent_path();

  if (*destination.lexically_relative(fs::weakly_canonical(data_folder)).begin() != "..") {
    fail(ErrorKind::Invalid, "{} is in the data folder; name a folder outside it", given.string());
  }
  if (holds_anything(destination)) {
    fail(ErrorKind::Invalid, "{} exists already; name a new folder, as no backup replaces anything",
         given.string());
  }
  if (disk_of(destination).id != disk_of(destination.parent_path()).id) {
    fail(ErrorKind::Invalid, "{} is a mount point; name a new folder inside it", given.string());
  }
  return destination;
}

File claim_draft(const Path& folder) {
  const Path mark_file = platform::unfinished_backup_mark(folder);
  if (holds_anything(folder) && !holds_anything(mark_file)) {
    fail(ErrorKind::Invalid, "{} is in the way; remove it, or name another folder",
         folder.string());
  }
  make_folder(folder);
  fs::permissions(folder, fs::perms::owner_all);
  File mark(mark_file, File::Mode::Update, 0600);
  if (!mark.try_lock()) {
    fail(ErrorKind::Invalid, "another backup is being written to {}; name another folder",
         folder.string());
  }
  for (const auto& leftover : fs::directory_iterator(folder)) {
    if (leftover.path() != mark_file) fs::remove_all(leftover.path());
  }
  return mark;
}

}  // namespace

PartialBackup::PartialBackup(const Path& destination, const Path& data_folder)
    : destination_(checked_destination(destination, data_folder)),
      folder_(Path(destination_) += ".partial"),
      mark_(claim_draft(folder_)) {}

PartialBackup::~PartialBackup() {
  std::error_code ignored;
  if (!is_published_) fs::remove_all(folder_, ignored);
}

void PartialBackup::publish() {
  for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
    if (!entry.is_symlink()) File(entry.path(), File::Mode::Read).sync();
  }
  fs::remove(mark_.path());
  File(folder_, File::Mode::Read).sync();
  move_into_place(folder_, destination_);
  is_published_ = true;
}

void require_not_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) fail(ErrorKind::Unavailable, "interrupted; no backup was written");
}

}  // namespace paddock::app
