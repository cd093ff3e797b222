#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/clock.h"

namespace paddock::pipeline {

// Bounds the previews that run at once, since each starts child processes outside the job queue.
// One owner gets half of the slots at most. Any thread may call.
class PreviewSlots {
 public:
  using Slot = std::unique_ptr<PreviewSlots, std::function<void(PreviewSlots*)>>;

  // Throws Busy if there is none for this owner within the timeout.
  Slot take(const std::string& owner, Seconds timeout = Seconds(5));

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::multiset<std::string> holders_;
};

}  // namespace paddock::pipeline
