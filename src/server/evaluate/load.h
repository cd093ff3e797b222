#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "base/clock.h"
#include "base/error.h"
#include "domain/protocol/reply.h"

namespace paddock::evaluate {

// Requests in flight to a model, and the clock that times them. For one thread at a time.
class Load {
 public:
  struct Ending {
    int client = 0;
    Seconds latency{0};
    protocol::Usage usage;
    std::optional<Error> failure;
  };

  virtual ~Load() = default;

  virtual Seconds now() const = 0;

  // Sends a request for a client that has none in flight. Clients are numbered from 0.
  virtual void send(int client) = 0;

  // The next request to end, or nothing if none does in time.
  virtual std::optional<Ending> await(Seconds timeout) = 0;

  // Abandons all that are in flight. Their endings are never reported.
  virtual void hang_up() = 0;
};

// Makes one request with a prompt that no other has had. It runs on many threads at once, and gives
// up soon after a stop.
using SendRequest = std::function<protocol::Usage(const std::stop_token&)>;

// Real requests in real time, each on a thread of its own.
std::unique_ptr<Load> make_threaded_load(SendRequest send);

}  // namespace paddock::evaluate
