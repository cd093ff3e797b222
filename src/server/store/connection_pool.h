#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "base/error.h"

namespace paddock::store {

// Lends connections to one thread at a time, opening them as they are needed and dropping those
// that are no longer `usable()`. It must outlive what it has lent.
template <typename Connection>
class ConnectionPool {
 public:
  using Open = std::function<std::unique_ptr<Connection>()>;
  using Borrowed = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  ConnectionPool(size_t max, Open open) : max_(max), open_(std::move(open)) {}

  // Throws what `open` throws, and Unavailable if none comes free.
  Borrowed borrow() {
    std::unique_ptr<Connection> connection = take_place();
    try {
      if (!connection || !connection->usable()) connection = open_();
    } catch (...) {
      give_back(nullptr);
      throw;
    }
    return {connection.release(),
            [this](Connection* borrowed) { give_back(std::unique_ptr<Connection>(borrowed)); }};
  }

 private:
  static constexpr Seconds kMaxWait{30};

  // Returns null if the free slot has no connection yet.
  std::unique_ptr<Connection> take_place() {
    std::unique_lock lock(mutex_);
    if (!returned_.wait_for(lock, kMaxWait, [this] { return lent_ < max_; })) {
      fail(ErrorKind::Unavailable,
           "all {} connections to the database were busy for {:g} s; check its load", max_,
           kMaxWait.count());
    }
    ++lent_;
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void give_back(std::unique_ptr<Connection> connection) {
    const std::scoped_lock lock(mutex_);
    if (connection) idle_.push_back(std::move(connection));
    --lent_;
    returned_.notify_one();
  }

  const size_t max_;
  const Open open_;
  std::mutex mutex_;
  std::condition_variable returned_;
  size_t lent_ = 0;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace paddock::store
