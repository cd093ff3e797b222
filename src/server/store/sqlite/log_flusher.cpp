#include "server/store/sqlite/log_flusher.h"

#include "base/clock.h"

namespace paddock::store {
namespace {

constexpr std::chrono::milliseconds kFlushTimeout{2000};
constexpr std::chrono::milliseconds kBackgroundFlushTimeout{50};
constexpr Seconds kFlushInterval{1};

}  // namespace

void LogFlusher::flush_now() {
  if (!is_blocked_ && flush_(kFlushTimeout)) return;
  is_blocked_ = true;
  flush_soon();
}

void LogFlusher::flush_soon() {
  const std::scoped_lock lock(mutex_);
  is_wanted_ = true;
  if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&LogFlusher::run, this));
  wanted_.notify_one();
}

void LogFlusher::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [this] { return is_wanted_; }) && !stop.stop_requested()) {
    is_wanted_ = false;
    lock.unlock();
    const bool is_empty = flush_(kBackgroundFlushTimeout);
    if (is_empty) is_blocked_ = false;
    sleep_for(kFlushInterval, stop);
    lock.lock();
    if (!is_empty) is_wanted_ = true;
  }
}

}  // namespace paddock::store
