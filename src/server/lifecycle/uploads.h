#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/os/files.h"
#include "domain/submission/record.h"
#include "server/lifecycle/upload_limits.h"
#include "server/store/database.h"
#include "server/store/models/uploads.h"
#include "storage/artifacts/file_store.h"

namespace paddock::lifecycle {

// From here on the upload never changes, not even by a file that is on its way. Call it within a
// transaction. Throws NotFound if it is gone, and Busy while a whole file is being moved into it.
void seal_upload(store::Sql& sql, std::string_view id, Time now);

struct UploadSummary {
  store::UploadRow upload;               // with its size
  std::vector<std::string> submissions;  // that hold it
};

// Model folders sent from other machines, file by file. One lasts as long as a submission holds it,
// and at least a day. Any thread may call any method.
class Uploads {
 public:
  // A file lies in `drafts` while it arrives.
  Uploads(store::Database& database, const Clock& clock, artifacts::FileStore& files, Path drafts,
          UploadLimits limits);

  // Returns the id.
  std::string create(const submission::Owner& owner);

  using Sink = std::function<void(std::string_view bytes)>;
  struct Source {
    // Hands the file's bytes to the sink, and throws if there are more than `max_bytes`.
    std::function<void(uint64_t max_bytes, const Sink& sink)> read;
    uint64_t announced_bytes = 0;  // if known, so that a file that cannot fit is refused at once
  };

  // Adds or replaces a file, whole or not at all, and returns its size. Throws for a name that
  // leads out of the folder, past a limit, and once the upload has been submitted.
  uint64_t add_file(std::string_view id, const submission::Owner& owner, std::string_view name,
                    const Source& source);

  // Throws NotFound unless there is such an upload and it is theirs. An admin may resubmit anyone's
  // card, and so use any upload that has been submitted.
  void require(std::string_view id, const submission::Owner& user) const;

  // Their own, or for an admin everyone's. Oldest first.
  std::vector<UploadSummary> list(const submission::Owner& user) const;

  // Their own, or for an admin anyone's. Throws Invalid while a submission that is not torn down
  // holds it. Returns the bytes freed.
  uint64_t remove(std::string_view id, const submission::Owner& user);

  // Its location in the file store: a folder, or "s3://...".
  Path folder_of(std::string_view id) const;

  // Returns the size of each that went, or in a dry run would go.
  std::map<std::string, uint64_t> remove_expired(bool is_dry_run = false);

 private:
  class Arrival;

  uint64_t measure(std::string_view id) const;

  // Within a transaction, so that no file lands between measuring and noting it.
  int64_t size_of(store::Sql& sql, const store::UploadRow& upload) const;

  store::Database& database_;
  const Clock& clock_;
  artifacts::FileStore& files_;
  Path drafts_;
  UploadLimits limits_;
};

}  // namespace paddock::lifecycle
