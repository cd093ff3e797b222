#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/clock.h"

namespace paddock {

// Shares an amount of memory among tenants, so that none can use it up. A tenant may hold as much
// in large reservations as stays free, and three times that in small ones or in a single one. Room
// that comes free goes to the tenant that holds the least. Any thread may call.
class MemoryBudget {
 public:
  struct Options {
    uint64_t bytes = 0;
    uint64_t max_small_bytes = 0;  // of one reservation
    size_t max_waiting = 128;      // past it, only a tenant's first reservation of a size may wait
    Seconds timeout{30};
  };

  // Holds its bytes until it is destroyed, which must be before the budget is.
  class Reservation;

  explicit MemoryBudget(const Options& options) : options_(options), free_(options.bytes) {}

  // Waits for room. Throws Busy at the timeout, if too many wait, or once `is_abandoned`. More than
  // three fifths of the budget counts as that much, so that any one reservation can be had.
  std::unique_ptr<Reservation> reserve(const std::string& tenant, uint64_t bytes,
                                       const std::function<bool()>& is_abandoned);

  size_t waiting() const;

 private:
  struct Usage {
    uint64_t bytes = 0;
    size_t waiting = 0;
  };
  using Accounts = std::map<std::pair<std::string, bool /*is_small*/>, Usage>;
  struct Waiter {
    Accounts::iterator account;
    uint64_t bytes;
    bool is_granted = false;
    std::condition_variable granted;
  };

  // These need the mutex held.
  bool fits(const Waiter& waiter) const;
  void grant_waiters();
  void close_if_unused(Accounts::iterator account);

  const Options options_;
  mutable std::mutex mutex_;
  uint64_t free_;
  Accounts accounts_;
  std::list<Waiter*> waiters_;  // oldest first
};

class MemoryBudget::Reservation {
 public:
  Reservation(MemoryBudget& budget, Accounts::iterator account, uint64_t bytes)
      : budget_(budget), account_(account), bytes_(bytes) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { shrink_to(0); }

  void shrink_to(uint64_t bytes);  // does nothing if it holds no more than that

 private:
  MemoryBudget& budget_;
  Accounts::iterator account_;
  uint64_t bytes_;
};

}  // namespace paddock
