#include "base/thread_pool.h"

#include <chrono>
#include <utility>

namespace paddock {
namespace {

// Longer than the gaps within a decoding step, and short enough for an idle worker to use no CPU.
constexpr std::chrono::microseconds kSpinTime{2000};
constexpr int kSpinsBetweenYields = 256;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// False if kSpinTime passed first.
template <typename Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kSpinsBetweenYields; ++i) {
      if (condition()) return true;
      relax();
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) {
  for (int thread = 1; thread < threads; ++thread) {
    helpers_.emplace_back([this, thread] { help(thread); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++loops_started_;
  loops_started_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::run(size_t count, const void* task, Call call) {
  if (count <= 1 || helpers_.empty()) {
    for (size_t index = 0; index < count; ++index) {
      call(task, index, 0);
      count_task();
    }
    return;
  }
  task_ = task;
  call_ = call;
  count_ = count;
  unfinished_ = count;
  unclaimed_ = static_cast<int64_t>(count);
  ++loops_started_;
  loops_started_.notify_all();

  // The loop waits for tasks, not for threads, so a helper that lost its CPU holds nothing up.
  take_tasks(0);
  if (!spin_until([&] { return unfinished_ == 0; })) {
    while (const size_t left = unfinished_) unfinished_.wait(left);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::take_tasks(int thread) {
  for (int64_t left = unclaimed_--; left > 0; left = unclaimed_--) {
    try {
      call_(task_, count_ - static_cast<size_t>(left), thread);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    if (thread == 0) count_task();
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

void ThreadPool::help(int thread) {
  uint32_t seen = 0;
  while (true) {
    if (!spin_until([&] { return loops_started_ != seen; })) loops_started_.wait(seen);
    seen = loops_started_;
    if (stopping_) return;
    take_tasks(thread);
  }
}

}  // namespace paddock
