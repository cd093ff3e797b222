#pragma once

#include <atomic>

#include "base/clock.h"

namespace paddock {

class ManualClock final : public Clock {
 public:
  Time now() const override { return now_; }
  void advance(Seconds wait) { now_ = after(now_, wait); }

 private:
  std::atomic<Time> now_{std::chrono::sys_days(std::chrono::year(2025) / 5 / 16)};
};

}  // namespace paddock
