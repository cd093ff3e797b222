#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "base/error.h"

namespace paddock::access {

// A Busy error that knows when trying again will work.
class RateLimited : public Error {
 public:
  RateLimited(std::string_view rule, std::chrono::seconds wait);

  std::chrono::seconds wait() const { return wait_; }

 private:
  std::chrono::seconds wait_;
};

// A bucket for each key, which holds a minute's requests and fills evenly. Each server counts for
// itself. Any thread may call.
class RateLimiter {
 public:
  // A refusal says that `who` may make so many `what` a minute.
  explicit RateLimiter(std::string who = "this key", std::string what = "requests")
      : who_(std::move(who)), what_(std::move(what)) {}

  // Throws RateLimited if the bucket is empty. A refused request takes nothing from it.
  void take(const std::string& key_id, int per_minute, Time now);

 private:
  struct Bucket {
    double requests;
    Time filled;
  };

  const std::string who_;
  const std::string what_;
  std::mutex mutex_;
  std::unordered_map<std::string, Bucket> buckets_;
  Time swept_;
};

}  // namespace paddock::access
