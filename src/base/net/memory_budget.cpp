#include "base/net/memory_budget.h"

#include <algorithm>

#include "base/error.h"

namespace paddock {

std::unique_ptr<MemoryBudget::Reservation> MemoryBudget::reserve(
    const std::string& tenant, uint64_t bytes, const std::function<bool()>& is_abandoned) {
  auto reservation = std::make_unique<Reservation>(*this, tenant);
  grow(*reservation, bytes, is_abandoned);
  return reservation;
}

void MemoryBudget::grow(Reservation& reservation, uint64_t bytes,
                        const std::function<bool()>& is_abandoned) {
  constexpr std::chrono::milliseconds kPollInterval{100};
  bytes = std::min(bytes, max_reservation());
  if (bytes <= reservation.bytes_) return;
  std::unique_lock lock(mutex_);
  const auto account =
      accounts_.try_emplace({reservation.tenant_, bytes <= options_.max_small_bytes}).first;
  const bool is_begun = reservation.bytes_ > 0;
  Waiter waiter{.reservation = reservation, .account = account, .bytes = bytes};
  if (is_begun && reservation.account_ == account) waiter.held_in_account = reservation.bytes_;
  account->second.stalled_bytes += waiter.held_in_account;
  waiters_.push_back(&waiter);
  const bool may_wait =
      ++account->second.waiting == 1 || is_begun || waiters_.size() <= options_.max_waiting;
  grant_waiters();
  for (const Stopwatch waited;
       may_wait && !waiter.is_granted && waited.elapsed() < options_.timeout && !is_abandoned();) {
    waiter.granted.wait_for(lock, kPollInterval);
  }
  if (waiter.is_granted) return;
  end_wait(waiter);
  close_if_unused(account);
  fail(ErrorKind::Busy,
       "the requests under way leave no memory for this one; send fewer or smaller ones at once");
}

size_t MemoryBudget::waiting() const {
  const std::scoped_lock lock(mutex_);
  return waiters_.size();
}

// Choudhury and Hahne's dynamic threshold: the more tenants there are, the less each may hold, and
// some always stays free for the next.
bool MemoryBudget::fits(const Waiter& waiter) const {
  const auto& [key, usage] = *waiter.account;
  const uint64_t extra = waiter.bytes - waiter.reservation.bytes_;
  if (extra > free_) return false;
  const uint64_t left = free_ - extra;
  const uint64_t total = usage.bytes - waiter.held_in_account + waiter.bytes;
  const bool grows_here = waiter.held_in_account > 0;
  // If all of a tenant's wait to grow, one must go first, or they would wait for each other.
  const bool is_alone = usage.bytes == (grows_here ? usage.stalled_bytes : 0);
  if (is_alone && left >= options_.bytes / 20) return true;
  // New requests stop short of the room that those under way need to finish.
  if (key.second) return total <= (grows_here ? 6 : 3) * left;
  return total <= left && (!options_.keeps_room || total <= max_share());
}

void MemoryBudget::grant_waiters() {
  const auto rank = [](const Waiter* waiter) {
    return std::pair(waiter->reservation.bytes_ == 0, waiter->account->second.bytes);
  };
  while (true) {
    Waiter* next = nullptr;
    for (Waiter* waiter : waiters_) {
      if (fits(*waiter) && (next == nullptr || rank(waiter) < rank(next))) next = waiter;
    }
    if (next == nullptr) return;
    Reservation& reservation = next->reservation;
    take_back(reservation, reservation.bytes_);
    reservation.account_ = next->account;
    reservation.bytes_ = next->bytes;
    next->account->second.bytes += next->bytes;
    free_ -= next->bytes;
    end_wait(*next);
    next->is_granted = true;
    next->granted.notify_one();
  }
}

void MemoryBudget::end_wait(Waiter& waiter) {
  waiters_.remove(&waiter);
  --waiter.account->second.waiting;
  waiter.account->second.stalled_bytes -= waiter.held_in_account;
}

void MemoryBudget::take_back(Reservation& reservation, uint64_t bytes) {
  if (bytes == 0) return;
  reservation.bytes_ -= bytes;
  reservation.account_->second.bytes -= bytes;
  free_ += bytes;
  close_if_unused(reservation.account_);
}

void MemoryBudget::close_if_unused(Accounts::iterator account) {
  if (account->second.bytes == 0 && account->second.waiting == 0) accounts_.erase(account);
}

void MemoryBudget::Reservation::shrink_to(uint64_t bytes) {
  if (bytes >= bytes_) return;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.take_back(*this, bytes_ - bytes);
  budget_.grant_waiters();
}

}  // namespace paddock
