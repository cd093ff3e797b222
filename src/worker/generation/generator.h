#pragma once

#include <memory>

#include "domain/protocol/reply.h"
#include "model/scoring/hung_up.h"

namespace paddock::worker {

// A reply under way. Destroying it stops the work.
class Generation {
 public:
  virtual ~Generation() = default;

  // Waits for the next event; the Reply is the last. Throws what the work failed with.
  virtual protocol::ReplyEvent next() = 0;
};

struct Task {
  protocol::ReplyRequest request;
  bool score_by_logprob = false;  // each candidate's score is to be its mean log-probability
  scoring::HungUp hung_up;
};

// Writes params.best_of candidates, in no order of merit, with deltas for all if the request
// streams. Any number of threads may share one. It must outlive its generations.
class Generator {
 public:
  virtual ~Generator() = default;

  // Does not wait. Throws Invalid for a request that cannot be served.
  virtual std::unique_ptr<Generation> start(Task task) = 0;
};

}  // namespace paddock::worker
