#pragma once

#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "server/store/database.h"

namespace paddock::lifecycle {

// The folder "<submission id>.<random>", where an attempt keeps work that is not stored yet. It
// takes over what the job's last attempt left, under a new name, so that a holder that was presumed
// dead cannot write there.
class Drafts {
 public:
  Drafts(const Path& work_folder, std::string_view submission_id);

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// The drafts of submissions that no longer have a job.
std::vector<Path> abandoned_drafts(store::Sql& sql, const Path& work_folder);

// False if some could not be removed, or another has removed them.
bool remove_drafts(const Path& folder);

}  // namespace paddock::lifecycle
