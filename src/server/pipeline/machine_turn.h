#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include "base/os/file_lock.h"

namespace paddock::pipeline {

// Lets stages run together, except one such as the profiler, which waits until it has the machine
// alone and is not overtaken meanwhile. It holds among all the servers of a data folder.
class MachineTurn {
 public:
  // A stop gives the turn up at once, so that work that hangs keeps nobody waiting.
  MachineTurn(Path folder, std::stop_token stop);

  // Gives up the present turn for a new one. `on_wait` runs first if that is not free at once.
  // Throws Unavailable on a stop.
  void take(FileLock::Kind kind, const std::function<void()>& on_wait);

 private:
  void give_up();

  Path folder_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::optional<FileLock> turn_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace paddock::pipeline
