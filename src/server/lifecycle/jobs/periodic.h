#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/clock.h"

namespace paddock::lifecycle {

// Runs `step` on a thread of its own: at once, after every interval, and when woken. What it throws
// is logged under `name`, and the next round goes ahead.
class Periodic {
 public:
  Periodic(std::string name, Seconds interval, std::function<void()> step);

  void wake();

  // Waits for a step under way. No other follows.
  void stop();

 private:
  std::mutex mutex_;
  std::condition_variable_any wakes_;
  bool woken_ = false;
  std::jthread thread_;
};

}  // namespace paddock::lifecycle
