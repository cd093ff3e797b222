#include "base/net/request_memory.h"

#include <algorithm>

#include "base/os/machine.h"
#include "base/strings.h"

namespace paddock::http {
namespace {

constexpr uint64_t kKibibyte = 1024;

// A head is counted twice, for what handlers copy of it, and each header or parameter costs more.
constexpr uint64_t kHeadCopies = 2;
constexpr uint64_t kBytesPerHeadItem = 256;
constexpr uint64_t kUsualHeadBytes = 12 * kKibibyte;  // these need no reservation
constexpr uint64_t kLongHeadBytes = 32 * kKibibyte;   // more, as for large cookies
constexpr uint64_t kMaxHeadBytes = 2700 * kKibibyte;

constexpr uint64_t kMaxSmallBody = 64 * kKibibyte;
constexpr uint64_t kMaxSmallWork = 1024 * kKibibyte;

// A chat's second thread and its call to a worker, as measured by `./run bench floods`.
constexpr uint64_t kBytesPerRequest = 128 * kKibibyte;
constexpr uint64_t kUsualReplyBytes = 32 * kKibibyte;  // of those

constexpr uint64_t kBytesPerListing = 2048 * kKibibyte;
constexpr uint64_t kBytesPerOpenReply = 32 * kKibibyte;  // which bounds a tenant's event streams
constexpr size_t kMaxWaitingListings = 1024;             // they are quick

// What a request past this size has freed is returned to the system, or each heap would keep it.
constexpr uint64_t kMinBytesToTrim = 8192 * kKibibyte;

}  // namespace

RequestBudgets::RequestBudgets(uint64_t bytes)
    : heads({.bytes = bytes / 60, .max_small_bytes = kLongHeadBytes}),
      longest_heads({.bytes = bytes / 60 * 2}),
      bodies({.bytes = bytes / 20 * 3, .max_small_bytes = kMaxSmallBody}),
      work({.bytes = bytes / 20 * 14, .max_small_bytes = kMaxSmallWork, .keeps_room = true}),
      listings({.bytes = bytes / 20 * 2, .max_waiting = kMaxWaitingListings}) {}

RequestMemory::RequestMemory(RequestBudgets& budgets, std::string tenant,
                             std::function<bool()> is_abandoned)
    : budgets_(budgets), tenant_(std::move(tenant)), is_abandoned_(std::move(is_abandoned)) {}

RequestMemory::~RequestMemory() {
  if (work_bytes_ + reply_bytes_.value_or(0) >= kMinBytesToTrim) release_free_memory();
}

void RequestMemory::count_head(std::string_view bytes) {
  if (!is_in_head_) return;
  const auto items = std::ranges::count_if(bytes, [](char c) { return c == '&' || c == '\n'; });
  head_bytes_ += kHeadCopies * bytes.size() + kBytesPerHeadItem * items;
  if (!head_ && head_bytes_ > kUsualHeadBytes) {
    head_ = budgets_.heads.reserve(tenant_, kLongHeadBytes, is_abandoned_);
  }
  if (!longest_head_ && head_bytes_ > kUsualHeadBytes + kLongHeadBytes) {
    longest_head_ = budgets_.longest_heads.reserve(tenant_, kMaxHeadBytes, is_abandoned_);
  }
}

void RequestMemory::end_head() {
  is_in_head_ = false;
  if (head_) head_->shrink_to(longest_head_ ? 0 : head_bytes_ - kUsualHeadBytes);
  if (longest_head_) longest_head_->shrink_to(head_bytes_);
}

void RequestMemory::reserve_body(uint64_t max_bytes) {
  body_ = budgets_.bodies.reserve(tenant_, max_bytes, is_abandoned_);
}

void RequestMemory::end_body(uint64_t bytes) {
  body_bytes_ = bytes;
  if (body_) body_->shrink_to(bytes);
}

void RequestMemory::reserve_work(uint64_t bytes) {
  listing_.reset();
  if (!work_) {
    work_ = std::make_unique<MemoryBudget::Reservation>(budgets_.work, tenant_);
    work_bytes_ = body_bytes_;
  }
  work_->grow_to(kBytesPerRequest + work_bytes_ + bytes, is_abandoned_);
  work_bytes_ += bytes;
  body_.reset();
}

void RequestMemory::reserve_reply(uint64_t bytes) {
  if (!work_) return;
  MemoryBudget& budget = budgets_.work;
  // Four copies stay in memory: the body, two of the parsed request, and the worker's.
  const uint64_t kept = std::min(kBytesPerRequest + work_bytes_ / 5 * 2, budget.max_share());
  if (!reply_bytes_) {
    reply_bytes_ = kUsualReplyBytes;
    if (work_bytes_ >= kMinBytesToTrim) release_free_memory();
    work_->shrink_to(kept);
  }
  if (bytes <= *reply_bytes_) return;
  if (bytes > budget.max_reservation()) {
    fail(ErrorKind::Invalid,
         "the reply would take over {} of memory; ask for fewer tokens, candidates or "
         "log-probabilities, or raise the server's request_memory",
         format_bytes(budget.max_reservation()));
  }
  work_->grow_to(kept + bytes, is_abandoned_);
  reply_bytes_ = bytes;
}

void RequestMemory::reserve_listing() {
  listing_ = budgets_.listings.reserve(tenant_, kBytesPerListing, is_abandoned_);
}

void RequestMemory::end_listing(uint64_t reply_bytes) {
  if (listing_) listing_->shrink_to(reply_bytes + kBytesPerOpenReply);
}

void reserve_reply(Call& call, uint64_t bytes) {
  if (auto* metered = dynamic_cast<MeteredCall*>(&call)) metered->memory().reserve_reply(bytes);
}

}  // namespace paddock::http
