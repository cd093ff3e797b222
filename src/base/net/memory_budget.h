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
// in large reservations as stays free, and three times that in small ones. A single large one need
// only leave a twentieth free. Room that comes free goes to reservations that grow, and then to the
// tenant that holds the least. Any thread may call.
class MemoryBudget {
 public:
  struct Options {
    uint64_t bytes = 0;
    uint64_t max_small_bytes = 0;  // of one reservation
    bool keeps_room = false;       // holds a tenant's large reservations to `max_share`
    size_t max_waiting = 128;      // past it, only a tenant's first reservation of a size may wait
    Seconds timeout{30};
  };

  // Holds its bytes until it is destroyed, which must be before the budget is.
  class Reservation;

  explicit MemoryBudget(const Options& options) : options_(options), free_(options.bytes) {}

  // Waits for room. Throws Busy at the timeout, if too many wait, or once `is_abandoned`. More than
  // `max_reservation` counts as that much, so that any one reservation can be had.
  std::unique_ptr<Reservation> reserve(const std::string& tenant, uint64_t bytes,
                                       const std::function<bool()>& is_abandoned);

  uint64_t max_reservation() const { return options_.bytes / 20 * 12; }
  uint64_t max_share() const { return options_.bytes / 20 * 7; }  // leaves room for the largest

  size_t waiting() const;

 private:
  struct Usage {
    uint64_t bytes = 0;
    uint64_t stalled_bytes = 0;  // of reservations that wait to grow
    size_t waiting = 0;
  };
  using Accounts = std::map<std::pair<std::string, bool /*is_small*/>, Usage>;
  struct Waiter {
    Reservation& reservation;
    Accounts::iterator account;  // for its new size
    uint64_t bytes;
    uint64_t held_in_account = 0;
    bool is_granted = false;
    std::condition_variable granted;
  };

  void grow(Reservation& reservation, uint64_t bytes, const std::function<bool()>& is_abandoned);

  // These need the mutex held.
  bool fits(const Waiter& waiter) const;
  void grant_waiters();
  void end_wait(Waiter& waiter);
  void take_back(Reservation& reservation, uint64_t bytes);
  void close_if_unused(Accounts::iterator account);

  const Options options_;
  mutable std::mutex mutex_;
  uint64_t free_;
  Accounts accounts_;
  std::list<Waiter*> waiters_;  // oldest first
};

// For one thread at a time.
class MemoryBudget::Reservation {
 public:
  Reservation(MemoryBudget& budget, std::string tenant)
      : budget_(budget), tenant_(std::move(tenant)) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { shrink_to(0); }

  // As `reserve`, and what it holds already is not counted against it.
  void grow_to(uint64_t bytes, const std::function<bool()>& is_abandoned) {
    budget_.grow(*this, bytes, is_abandoned);
  }

  void shrink_to(uint64_t bytes);  // does nothing if it holds no more than that

 private:
  friend MemoryBudget;

  MemoryBudget& budget_;
  std::string tenant_;
  Accounts::iterator account_;  // valid while it holds something
  uint64_t bytes_ = 0;
};

}  // namespace paddock
