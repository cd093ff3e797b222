#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "domain/protocol/tenants/tenant.h"

namespace paddock::scoring {

// A mutex that goes round the groups that wait for it, and round the members of each. One tenant's
// threads get it in the order they asked.
class FairLock {
 public:
  void lock(const protocol::Tenant& tenant);

  // These are for the holder.
  void unlock();
  bool is_awaited();  // by another tenant
  void give_way();    // lets other tenants have a turn, and keeps its place among its own

  size_t waiting();

 private:
  struct Waiter {
    const protocol::Tenant& tenant;
    std::condition_variable called;
    bool has_turn = false;
  };

  void pass_on();

  std::mutex mutex_;
  const protocol::Tenant* holder_ = nullptr;  // the argument of `lock`, which outlives the turn
  std::list<Waiter*> waiters_;                // the next is first
};

}  // namespace paddock::scoring
