#include "model/scoring/fair_lock.h"

#include <algorithm>

namespace paddock::scoring {

void FairLock::lock(const protocol::Tenant& tenant) {
  std::unique_lock guard(mutex_);
  if (holder_ == nullptr) {
    holder_ = &tenant;
    return;
  }
  Waiter waiter{tenant};
  waiters_.push_back(&waiter);
  waiter.called.wait(guard, [&] { return waiter.has_turn; });
}

void FairLock::unlock() {
  const std::scoped_lock guard(mutex_);
  pass_on();
}

bool FairLock::is_awaited() {
  const std::scoped_lock guard(mutex_);
  return std::ranges::any_of(waiters_, [&](Waiter* other) { return other->tenant != *holder_; });
}

void FairLock::give_way() {
  std::unique_lock guard(mutex_);
  Waiter waiter{*holder_};
  waiters_.push_front(&waiter);
  pass_on();
  waiter.called.wait(guard, [&] { return waiter.has_turn; });
}

size_t FairLock::waiting() {
  const std::scoped_lock guard(mutex_);
  return waiters_.size();
}

// The holder's group goes to the back, and the holder to the back of that. The sort is stable.
void FairLock::pass_on() {
  const auto rank = [&](const Waiter* waiter) {
    return std::pair(waiter->tenant.group == holder_->group, waiter->tenant == *holder_);
  };
  waiters_.sort([&](const Waiter* a, const Waiter* b) { return rank(a) < rank(b); });
  holder_ = nullptr;
  if (waiters_.empty()) return;
  Waiter& next = *waiters_.front();
  waiters_.pop_front();
  holder_ = &next.tenant;
  next.has_turn = true;
  next.called.notify_one();
}

}  // namespace paddock::scoring
