#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "server/app/backup/backup.h"
#include "server/store/snapshot_source.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/file_store.h"

namespace paddock::app {

// A folder of stored files that a database refers to.
struct BackupItem {
  enum class Kind { Artifact, Upload, Tokenizer, SourceCopy };

  Kind kind = Kind::Artifact;
  std::string folder;     // in a data folder, such as "uploads/ID"
  std::string needed_by;  // a submission that has passed its pipeline with it; else empty

  auto operator<=>(const BackupItem&) const = default;
};

using BackupItems = std::set<BackupItem>;

// Copies items into a backup from stores that servers are adding to and removing from.
class ItemCopier {
 public:
  // `order` and `original` must outlive it.
  ItemCopier(const BackupOrder& order, store::SnapshotSource& original, Path backup);

  BackupItems items_of(store::Sql& database) const;

  // Copies what the backup does not have yet. Returns the items that it could not get whole.
  BackupItems copy(const BackupItems& items);

  void keep_only(const BackupItems& items);

 private:
  bool is_still_referred_to(const BackupItem& item);
  bool try_copy(const BackupItem& item);
  bool copy_artifact(const BackupItem& item);
  bool copy_plain_folder(const BackupItem& item);

  const BackupOrder& order_;
  store::SnapshotSource& original_;
  Path backup_;
  std::unique_ptr<artifacts::FileStore> artifact_files_;
  std::unique_ptr<artifacts::FileStore> files_;

  // By folder. A file is as the original listed it.
  std::map<std::string, std::vector<artifacts::StoredFile>> copied_;
};

}  // namespace paddock::app
