#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "server/platform/settings/settings.h"

namespace paddock::app {

struct BackupOrder {
  Path data_folder;
  std::optional<Path> config_file;
  platform::Settings settings;  // the servers', for where the database and the models are
  Path destination;             // a new or an empty folder
  bool allows_missing = false;  // go on, with a warning, if a submission's files are lost
  std::function<void(std::string_view step)> on_step = [](std::string_view) {};
  std::stop_token stop;
};

struct BackupReport {
  Path folder;
  int64_t database_version = 0;
  int64_t submissions = 0;
  int artifacts = 0;
  int uploads = 0;
  uint64_t bytes = 0;
  std::vector<std::string> warnings;
};

// Writes one moment of an installation as a data folder that needs nothing else, wherever the
// original keeps its database and its models. That moment is after the call. The original is only
// read, and no server waits. The destination appears whole or not at all.
BackupReport back_up(const BackupOrder& order);

}  // namespace paddock::app
