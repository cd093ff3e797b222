#pragma once

#include <string>
#include <vector>

#include "server/app/backup/backup.h"

namespace paddock::app {

// Copies what a data folder holds beside its database, its stores and its scratch files: the admin
// key, the config and whatever the operator keeps there. The config loses the settings that would
// lead a server from the backup to the original's storage or cluster. Returns warnings.
std::vector<std::string> copy_loose_files(const BackupOrder& order, const Path& backup);

}  // namespace paddock::app
