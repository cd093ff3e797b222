#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/platform/settings/settings.h"
#include "server/store/database_copy.h"

namespace paddock::app {

struct MoveReport {
  std::vector<store::TableSummary> tables;  // empty if the database stays
  int artifacts = 0;
  int files = 0;
  uint64_t bytes_sent = 0;  // without what an earlier run had sent
  std::vector<std::string> warnings;
};

// Copies the installation in a data folder to the `database`, the `artifacts` or both that `target`
// names, the database last. Nothing is removed, and another run finishes one that was cut short.
// Throws Invalid while a server runs on the folder, or if the target database is in use.
MoveReport move_installation(const Path& data_folder, const platform::Settings& target,
                             const std::function<void(std::string_view step)>& on_step);

}  // namespace paddock::app
