#include "reply/queue.h"

#include <optional>

#include "base/error.h"

namespace paddock::reply {
namespace {

class Admitted final : public Generation {
 public:
  Admitted(Queue& queue, const std::function<std::unique_ptr<Generation>()>& start)
      : place_(std::in_place, queue), generation_(start()) {}

  protocol::ReplyEvent next() override {
    protocol::ReplyEvent event = generation_->next();
    // Before the client has it, so that its next request finds the place free.
    if (std::holds_alternative<protocol::Reply>(event)) place_.reset();
    return event;
  }

 private:
  std::optional<Queue::Place> place_;
  std::unique_ptr<Generation> generation_;
};

}  // namespace

Queue::Place::Place(Queue& queue) : queue_(queue) {
  if (++queue.requests_ <= queue.most_requests_) return;
  --queue.requests_;
  fail(ErrorKind::Busy, "the worker's queue is full, with {} requests; try again shortly",
       queue.most_requests_);
}

std::unique_ptr<Generation> Queue::admit(
    const std::function<std::unique_ptr<Generation>()>& start) {
  return std::make_unique<Admitted>(*this, start);
}

}  // namespace paddock::reply
