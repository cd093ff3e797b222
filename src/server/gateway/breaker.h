#pragma once

#include <optional>

#include "base/clock.h"
#include "base/error.h"

namespace paddock::gateway {

// A circuit breaker. Some failures in a row open it for a pause. After that it admits one trial:
// a success closes it, and a failure opens it for twice as long. Times count from any fixed moment.
class Breaker {
 public:
  explicit Breaker(int tolerance) : tolerance_(tolerance) {}

  bool is_open() const { return failures_ > tolerance_; }
  bool admits(Seconds now) const { return !is_open() || (now >= next_trial_ && !on_trial_); }

  // Each call that is admitted begins, and then ends in one of the three ways below.
  void begin() { on_trial_ = is_open(); }
  void succeed();
  void fail(Seconds now, const Error& cause);
  void abandon() { on_trial_ = false; }

  // While it is open: the last cause, and when the next trial is.
  Error refusal(Seconds now) const;

 private:
  int tolerance_;  // failures in a row that leave it closed
  int failures_ = 0;
  bool on_trial_ = false;
  Seconds next_trial_{0};
  std::optional<Error> cause_;
};

}  // namespace paddock::gateway
