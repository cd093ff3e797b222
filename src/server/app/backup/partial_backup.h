#pragma once

#include <stop_token>

#include "base/os/files.h"

namespace paddock::app {

// A backup while it is written: the folder DESTINATION.partial, closed to other users. It is
// removed unless it has been published. What a killed process leaves, no server opens, and the next
// backup to that destination removes.
class PartialBackup {
 public:
  // Throws Invalid if the destination holds anything, is being written, or is in the data folder.
  PartialBackup(const Path& destination, const Path& data_folder);
  PartialBackup(const PartialBackup&) = delete;
  PartialBackup& operator=(const PartialBackup&) = delete;
  ~PartialBackup();

  const Path& destination() const { return destination_; }  // absolute
  const Path& folder() const { return folder_; }

  // Flushes all in it to the disk, and then gives it its name.
  void publish();

 private:
  Path destination_;
  Path folder_;
  File mark_;  // locked by the living writer
  bool is_published_ = false;
};

// Throws Unavailable if a stop has been requested.
void require_not_stopped(const std::stop_token& stop);

}  // namespace paddock::app
