#pragma once

#include <cstdint>

namespace paddock::gateway {

// Room on the GPUs for a job that the holder runs. The room is free again when this is destroyed,
// which must be before the gateway is.
class Reservation {
 public:
  virtual ~Reservation() = default;
};

// Requests for any model, since the gateway was made.
struct Traffic {
  int64_t begun = 0;
  int64_t ended = 0;
};

}  // namespace paddock::gateway
