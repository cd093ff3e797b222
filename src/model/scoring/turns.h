#pragma once

#include <mutex>
#include <utility>

#include "base/error.h"
#include "model/backend/compute.h"
#include "model/scoring/fair_lock.h"
#include "model/scoring/hung_up.h"

namespace paddock::scoring {

// Whom a text is scored for.
struct Client {
  HungUp hung_up;  // may be empty
  protocol::Tenant tenant;
};

// Holds a backbone's lock for one client. Lock this object in turn around each use of the Compute;
// that throws Unavailable once the client has hung up.
class Turns {
 public:
  Turns(backend::Compute& compute, FairLock& backbone, Client client)
      : compute_(compute), backbone_(backbone), client_(std::move(client)) {
    backbone_.lock(client_.tenant);
  }
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;
  ~Turns() { backbone_.unlock(); }

  void lock() {
    std::unique_lock turn(compute_);
    if (client_.hung_up && client_.hung_up()) fail(ErrorKind::Unavailable, "the client hung up");
    turn.release();
    has_had_turn_ = true;
  }

  void unlock() { compute_.unlock(); }

  // Whether it has had a turn, and another tenant wants the backbone.
  bool should_give_way() { return has_had_turn_ && backbone_.is_awaited(); }

  // Lends the backbone to other tenants. Keep none of its sequences meanwhile.
  void give_way() {
    backbone_.give_way();
    has_had_turn_ = false;
  }

 private:
  backend::Compute& compute_;
  FairLock& backbone_;
  const Client client_;
  bool has_had_turn_ = false;
};

}  // namespace paddock::scoring
