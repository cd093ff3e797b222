#include "base/memory_budget.h"

#include <algorithm>

#include "base/error.h"

namespace paddock {

std::unique_ptr<MemoryBudget::Reservation> MemoryBudget::reserve(
    const std::string& tenant, uint64_t bytes, const std::function<bool()>& is_abandoned) {
  constexpr std::chrono::milliseconds kPollInterval{100};
  bytes = std::max<uint64_t>(1, std::min(bytes, options_.bytes / 5 * 3));
  std::unique_lock lock(mutex_);
  const auto account = accounts_.try_emplace({tenant, bytes <= options_.max_small_bytes}).first;
  Waiter waiter{.account = account, .bytes = bytes};
  waiters_.push_back(&waiter);
  const bool may_wait = ++account->second.waiting == 1 || waiters_.size() <= options_.max_waiting;
  grant_waiters();
  for (const Stopwatch waited;
       may_wait && !waiter.is_granted && waited.elapsed() < options_.timeout && !is_abandoned();) {
    waiter.granted.wait_for(lock, kPollInterval);
  }
  --account->second.waiting;
  if (waiter.is_granted) return std::make_unique<Reservation>(*this, account, bytes);
  waiters_.remove(&waiter);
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
  const uint64_t factor = key.second || usage.bytes == 0 ? 3 : 1;
  return waiter.bytes <= free_ && usage.bytes + waiter.bytes <= factor * (free_ - waiter.bytes);
}

void MemoryBudget::grant_waiters() {
  while (true) {
    Waiter* next = nullptr;
    for (Waiter* waiter : waiters_) {
      if (!fits(*waiter)) continue;
      if (next == nullptr || waiter->account->second.bytes < next->account->second.bytes) {
        next = waiter;
      }
    }
    if (next == nullptr) return;
    waiters_.remove(next);
    next->account->second.bytes += next->bytes;
    free_ -= next->bytes;
    next->is_granted = true;
    next->granted.notify_one();
  }
}

void MemoryBudget::close_if_unused(Accounts::iterator account) {
  if (account->second.bytes == 0 && account->second.waiting == 0) accounts_.erase(account);
}

void MemoryBudget::Reservation::shrink_to(uint64_t bytes) {
  if (bytes >= bytes_) return;
  const uint64_t freed = std::exchange(bytes_, bytes) - bytes;
  const std::scoped_lock lock(budget_.mutex_);
  account_->second.bytes -= freed;
  budget_.free_ += freed;
  budget_.close_if_unused(account_);
  budget_.grant_waiters();
}

}  // namespace paddock
