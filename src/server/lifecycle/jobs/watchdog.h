#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"

namespace paddock::lifecycle {

// Tells when a job's stage has stalled or run for too long. The work reports to it, and the runner
// tells it how time passes. Any thread may call.
class Watchdog {
 public:
  struct Limits {
    Seconds stall_timeout = std::chrono::minutes(15);
    Seconds stage_timeout = std::chrono::hours(4);
  };

  struct Verdict {
    std::string message;
    bool may_retry = false;  // a stall may pass, but a stage that is too slow will be so again
  };

  void begin_stage(std::string name);
  void note_progress();

  // Time spent waiting counts against neither limit.
  void set_waiting(bool is_waiting);

  std::optional<Verdict> let_pass(Seconds time, const Limits& limits);

  bool has_fired() const;

 private:
  mutable std::mutex mutex_;
  std::string subject_ = "the job";
  Seconds worked_{0};
  Seconds silence_{0};
  bool is_waiting_ = false;
  bool has_fired_ = false;
};

}  // namespace paddock::lifecycle
