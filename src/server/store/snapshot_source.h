#pragma once

#include <memory>
#include <string_view>

#include "server/store/database.h"

namespace paddock::store {

// A database that is only read, while servers go on writing to it. It is not migrated, so the
// release that wrote it can open its snapshots. For one thread at a time.
class SnapshotSource {
 public:
  virtual ~SnapshotSource() = default;

  // As it is now.
  virtual Sql& live() = 0;

  // Replaces `file` with an SQLite database of one moment, which only its owner may read and no
  // running server has a claim on, and opens that.
  std::unique_ptr<Database> take_snapshot(const Path& file);

 private:
  virtual void fill(const Path& empty_file) = 0;
};

// Both throw NotFound if no installation is there, and NewerFormat if a later Paddock's is.
std::unique_ptr<SnapshotSource> sqlite_snapshot_source(const Path& file);
std::unique_ptr<SnapshotSource> postgres_snapshot_source(std::string_view url);

}  // namespace paddock::store
