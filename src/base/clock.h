#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>

namespace paddock {

using Seconds = std::chrono::duration<double>;

// A moment on the wall clock, as precise as the database keeps it.
using Time = std::chrono::sys_time<std::chrono::milliseconds>;

// Passed in wherever a test needs to move time. Any thread may read it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() const = 0;
};

const Clock& system_clock();

Time after(Time time, Seconds wait);

// Such as "2025-05-16T04:49:42+00:00".
std::string format_timestamp(Time time);

// The date in UTC, such as "2025-05-16".
std::string format_date(Time time);

// Unlike a Clock, this does not jump when the machine's time is set.
class Stopwatch {
 public:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }
  void restart() { start_ = std::chrono::steady_clock::now(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Returns false, and at once, if a stop is requested.
bool sleep_for(Seconds wait, const std::stop_token& stop);

}  // namespace paddock
