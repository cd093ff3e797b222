#pragma once

#include <stop_token>

#include "server/deploy/deployer.h"

namespace paddock::gateway {

// Keeps one of a submission's workers running, for a holder that calls it directly. It counts as
// one request under way, and others still reach the worker. Destroy it before the gateway.
class HeldWorker {
 public:
  virtual ~HeldWorker() = default;

  virtual const deploy::ServiceInfo& info() const = 0;

  // Whether it has to make way for a model that has waited too long.
  virtual bool is_wanted_back() const = 0;
};

}  // namespace paddock::gateway
