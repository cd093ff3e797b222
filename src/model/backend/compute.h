#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <utility>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "model/backend/backend.h"

namespace paddock::backend {

// The threads and GPUs that a worker's models share. Lock it to use them. Turns are first come,
// first served: with a plain mutex the scheduler, which asks again at once, would starve the reward
// model.
class Compute {
 public:
  explicit Compute(int threads, const Choice& choice = {})
      : pool_(threads), backend_(choice, pool_) {}

  ThreadPool& pool() { return pool_; }
  const Backend& backend() const { return backend_; }

  void lock() {
    std::unique_lock guard(mutex_);
    const uint64_t ticket = issued_++;
    turn_over_.wait(guard, [&] { return serving_ == ticket; });
  }

  void unlock() {
    const std::lock_guard guard(mutex_);
    ++serving_;
    turn_over_.notify_all();
  }

  // For a turn of several steps, which may not need the pool.
  void note_step() {
    const std::lock_guard guard(mutex_);
    ++steps_;
  }

  // For how long these calls have found one turn under way, at the same step and the same task of
  // the pool. A turn that is merely long gives zero. Any thread may ask.
  Seconds stalled_for() {
    const std::lock_guard guard(mutex_);
    const Progress now{serving_, issued_ != serving_, steps_ + pool_.tasks_done()};
    if (std::exchange(last_seen_, now) == now && now.is_in_use) return unchanged_.elapsed();
    unchanged_.restart();
    return Seconds(0);
  }

 private:
  struct Progress {
    uint64_t turn = 0;
    bool is_in_use = false;
    uint64_t work_done = 0;

    bool operator==(const Progress&) const = default;
  };

  ThreadPool pool_;
  Backend backend_;
  std::mutex mutex_;
  std::condition_variable turn_over_;
  uint64_t issued_ = 0;
  uint64_t serving_ = 0;
  uint64_t steps_ = 0;
  Progress last_seen_;
  Stopwatch unchanged_;
};

}  // namespace paddock::backend
