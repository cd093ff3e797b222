#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "domain/protocol/tenants/fair_limit.h"
#include "domain/protocol/tenants/worker_load.h"
#include "worker/generation/generator.h"

namespace paddock::worker {

// Bounds the requests that a worker holds, running or waiting. Any thread may use it. It must
// outlive its places.
class Queue {
 public:
  using Place = std::unique_ptr<protocol::FairLimit::Place>;

  explicit Queue(size_t max_requests) : limit_(max_requests) {}

  // Throws Busy if the queue is full and the tenant has its share.
  Place take_place(const protocol::Tenant& tenant);

  // Takes a place, starts the generation and keeps the place until its reply is chosen.
  std::unique_ptr<Generation> admit(const protocol::Tenant& tenant,
                                    const std::function<std::unique_ptr<Generation>()>& start);

  size_t users_in_flight() const { return limit_.held_by_users(); }
  protocol::OtherTraffic traffic_beside(const protocol::Tenant& tenant);

 private:
  protocol::FairLimit limit_;
  std::mutex mutex_;
  int64_t begun_ = 0;
  std::map<std::string, int64_t> checks_begun_;  // by each tenant
};

}  // namespace paddock::worker
