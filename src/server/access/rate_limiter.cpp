#include "server/access/rate_limiter.h"

#include <algorithm>

namespace paddock::access {

RateLimited::RateLimited(std::string_view rule, std::chrono::seconds wait)
    : Error(ErrorKind::Busy, fmt::format("{}; try again in {} s", rule, wait.count())),
      wait_(wait) {}

void RateLimiter::take(const std::string& key_id, int per_minute, Time now) {
  const double capacity = per_minute;
  const Seconds interval = std::chrono::minutes(1) / capacity;
  const std::scoped_lock lock(mutex_);
  if (const Time minute_ago = now - std::chrono::minutes(1); swept_ < minute_ago) {
    // Drops buckets that have refilled, since an app may have one for each of its users.
    std::erase_if(buckets_, [&](const auto& entry) { return entry.second.filled < minute_ago; });
    swept_ = now;
  }
  Bucket& bucket = buckets_.try_emplace(key_id, capacity, now).first->second;
  const Seconds passed = std::max<Seconds>(now - bucket.filled, {});  // clocks can be set back
  bucket = {std::min(capacity, bucket.requests + passed / interval), now};
  if (bucket.requests < 1) {
    throw RateLimited(fmt::format("{} may make {} {} a minute", who_, per_minute, what_),
                      std::chrono::ceil<std::chrono::seconds>((1 - bucket.requests) * interval));
  }
  bucket.requests -= 1;
}

}  // namespace paddock::access
