#include "access/rate_limiter.h"

#include <algorithm>

namespace paddock::access {

RateLimited::RateLimited(int per_minute, std::chrono::seconds wait)
    : Error(ErrorKind::Busy,
            fmt::format("this key may make {} requests a minute; try again in {} s", per_minute,
                        wait.count())),
      wait_(wait) {}

void RateLimiter::take(const std::string& key_id, int per_minute, Time now) {
  const double capacity = per_minute;
  const Seconds interval = std::chrono::minutes(1) / capacity;
  const std::scoped_lock lock(mutex_);
  Bucket& bucket = buckets_.try_emplace(key_id, capacity, now).first->second;
  const Seconds passed = std::max<Seconds>(now - bucket.filled, {});  // clocks can be set back
  bucket = {std::min(capacity, bucket.requests + passed / interval), now};
  if (bucket.requests < 1) {
    throw RateLimited(per_minute,
                      std::chrono::ceil<std::chrono::seconds>((1 - bucket.requests) * interval));
  }
  bucket.requests -= 1;
}

}  // namespace paddock::access
