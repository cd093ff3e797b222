#include "server/app/backup/backup.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "server/app/announcement.h"
#include "server/app/backup/backup_items.h"
#include "server/app/backup/backup_loose_files.h"
#include "server/app/backup/partial_backup.h"
#include "server/platform/storage.h"
#include "server/store/migrations.h"
#include "server/store/models/submissions.h"
#include "server/store/snapshot_source.h"

namespace paddock::app {
namespace {

constexpr int kMaxSnapshots = 20;

// A server may have been given flags that this command was not.
void require_the_running_servers_storage(const BackupOrder& order) {
  const std::optional<Address> server = find_announced(order.data_folder);
  const std::string ours = platform::describe_storage(order.data_folder, order.settings);
  if (!server || server->storage == ours) return;
  fail(ErrorKind::Invalid,
       "the server on {} uses {}, but this command's settings name {}; give it the server's "
       "--config, --database and --artifacts",
       order.data_folder.string(), server->storage, ours);
}

std::unique_ptr<store::SnapshotSource> open_original(const BackupOrder& order) {
  const std::string& url = order.settings.database;
  if (!url.empty()) return store::postgres_snapshot_source(url);
  platform::require_not_moved(order.data_folder);
  return store::sqlite_snapshot_source(platform::database_file(order.data_folder));
}

struct Moment {
  std::unique_ptr<store::Database> database;
  BackupItems items;    // that it refers to
  BackupItems missing;  // among those
};

// The slow part comes first, so the snapshot is fresh and leaves little to copy. Nothing holds off
// a teardown or a gc meanwhile. Instead, an item counts as absent at the snapshot only if it was
// absent both before and after, and otherwise another snapshot is taken.
Moment copy_one_moment(store::SnapshotSource& original, ItemCopier& copier, const Path& file,
                       const BackupOrder& order) {
  BackupItems missing_before = copier.copy(copier.items_of(original.live()));
  for (int snapshots = 0; snapshots < kMaxSnapshots; ++snapshots) {
    order.on_step("copying the database");
    Moment moment{.database = original.take_snapshot(file)};
    moment.items = copier.items_of(*moment.database);
    moment.missing = copier.copy(moment.items);
    if (std::ranges::includes(missing_before, moment.missing)) return moment;
    missing_before = std::move(moment.missing);
  }
  fail(ErrorKind::Unavailable,
       "models came and went during each of {} tries; back up at a quieter time", kMaxSnapshots);
}

std::vector<std::string> losses_among(const BackupItems& missing) {
  std::vector<std::string> losses;
  for (const BackupItem& item : missing) {
    if (item.needed_by.empty()) continue;
    losses.push_back(
        fmt::format("{} needs {}, which is missing or damaged", item.needed_by, item.folder));
  }
  return losses;
}

uint64_t size_of_backup(const Path& folder) {
  uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink() && entry.is_regular_file()) bytes += entry.file_size();
  }
  return bytes;
}

}  // namespace

BackupReport back_up(const BackupOrder& order) {
  require_the_running_servers_storage(order);
  const std::unique_ptr<store::SnapshotSource> original = open_original(order);
  PartialBackup partial(order.destination, order.data_folder);
  BackupReport report{.folder = partial.destination()};

  ItemCopier copier(order, *original, partial.folder());
  Moment moment =
      copy_one_moment(*original, copier, platform::database_file(partial.folder()), order);
  report.warnings = losses_among(moment.missing);
  if (!report.warnings.empty() && !order.allows_missing) {
    fail(ErrorKind::Unavailable,
         "no backup was written: {}; tear down and redeploy what needs it, name the server's "
         "--artifacts, or go on without it with --allow-missing",
         fmt::join(report.warnings, "; "));
  }
  for (const BackupItem& item : moment.missing) moment.items.erase(item);
  copier.keep_only(moment.items);
  for (const BackupItem& item : moment.items) {
    report.artifacts += item.kind == BackupItem::Kind::Artifact ? 1 : 0;
    report.uploads += item.kind == BackupItem::Kind::Upload ? 1 : 0;
  }
  report.database_version = store::known_version(*moment.database, report.folder.native());
  report.submissions = std::ssize(store::list_ids(*moment.database));
  moment.database.reset();

  report.warnings.append_range(copy_loose_files(order, partial.folder()));
  report.bytes = size_of_backup(partial.folder());
  require_not_stopped(order.stop);
  partial.publish();
  return report;
}

}  // namespace paddock::app
