#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace paddock::store {

// Empties SQLite's write-ahead log after an erasure. Until then the log has the rows as they were
// written, and the database file may have them too. Any thread may call.
class LogFlusher {
 public:
  // Waits at most that long for readers, with writers held up. False if the log is not empty.
  using Flush = std::function<bool(std::chrono::milliseconds timeout)>;

  explicit LogFlusher(Flush flush) : flush_(std::move(flush)) {}

  // Before it returns, unless a long read, such as a backup, is in the way; then after that read.
  void flush_now();

  // Within about a second, or after such a read.
  void flush_soon();

  // Whether a `flush_now` has had to be put off, and is not done yet.
  bool is_blocked() const { return is_blocked_; }

 private:
  void run(const std::stop_token& stop);

  const Flush flush_;
  std::atomic<bool> is_blocked_ = false;  // so that one long read holds up writers only once
  std::mutex mutex_;
  std::condition_variable_any wanted_;
  bool is_wanted_ = false;
  std::jthread thread_;  // started when first needed
};

}  // namespace paddock::store
