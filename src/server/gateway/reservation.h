#pragma once

#include <cstdint>

#include "server/deploy/deployer.h"

namespace paddock::gateway {

// Room in the memory budget for a worker that the holder starts, and that no traffic reaches. The
// room is free again when this is destroyed, which must be before the gateway is.
class Reservation {
 public:
  virtual ~Reservation() = default;

  // What the worker is to be started with, so that it keeps to the room and its GPUs.
  virtual const deploy::ServiceLimits& limits() const = 0;
};

// Requests for any model, since the gateway was made.
struct Traffic {
  int64_t begun = 0;
  int64_t ended = 0;
};

}  // namespace paddock::gateway
