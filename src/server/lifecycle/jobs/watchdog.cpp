#include "server/lifecycle/jobs/watchdog.h"

#include <fmt/format.h>

namespace paddock::lifecycle {

void Watchdog::begin_stage(std::string name) {
  const std::scoped_lock lock(mutex_);
  subject_ = "the " + std::move(name) + " stage";
  worked_ = silence_ = Seconds(0);
}

void Watchdog::note_progress() {
  const std::scoped_lock lock(mutex_);
  silence_ = Seconds(0);
}

void Watchdog::set_waiting(bool is_waiting) {
  const std::scoped_lock lock(mutex_);
  is_waiting_ = is_waiting;
  silence_ = Seconds(0);
}

std::optional<Watchdog::Verdict> Watchdog::let_pass(Seconds time, const Limits& limits) {
  const std::scoped_lock lock(mutex_);
  if (is_waiting_) return std::nullopt;
  worked_ += time;
  silence_ += time;
  if (worked_ > limits.stage_timeout) {
    has_fired_ = true;
    return Verdict{fmt::format("{} passed its deadline of {:g} s; raise the server's stage_timeout",
                               subject_, limits.stage_timeout.count())};
  }
  if (silence_ > limits.stall_timeout) {
    has_fired_ = true;
    return Verdict{fmt::format("{} made no progress for {:g} s (the server's stall_timeout)",
                               subject_, limits.stall_timeout.count()),
                   true};
  }
  return std::nullopt;
}

bool Watchdog::has_fired() const {
  const std::scoped_lock lock(mutex_);
  return has_fired_;
}

}  // namespace paddock::lifecycle
