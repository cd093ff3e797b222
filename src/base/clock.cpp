#include "base/clock.h"

#include <fmt/chrono.h>

#include <condition_variable>
#include <mutex>

namespace paddock {
namespace {

class SystemClock final : public Clock {
 public:
  Time now() const override {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  }
};

}  // namespace

const Clock& system_clock() {
  static const SystemClock kClock;
  return kClock;
}

Time after(Time time, Seconds wait) {
  return time + std::chrono::round<std::chrono::milliseconds>(wait);
}

std::string format_timestamp(Time time) {
  return fmt::format("{:%FT%T}+00:00", std::chrono::floor<std::chrono::seconds>(time));
}

std::string format_date(Time time) { return fmt::format("{:%F}", time); }

bool sleep_for(Seconds wait, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, wait, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace paddock
