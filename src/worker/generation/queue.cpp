#include "worker/generation/queue.h"

#include <algorithm>

#include "base/error.h"

namespace paddock::worker {
namespace {

class Admitted final : public Generation {
 public:
  Admitted(Queue::Place place, const std::function<std::unique_ptr<Generation>()>& start)
      : place_(std::move(place)), generation_(start()) {}

  protocol::ReplyEvent next() override {
    protocol::ReplyEvent event = generation_->next();
    // Before the client has it, so that its next request finds the place free.
    if (std::holds_alternative<protocol::Reply>(event)) place_.reset();
    return event;
  }

 private:
  Queue::Place place_;
  std::unique_ptr<Generation> generation_;
};

}  // namespace

Queue::Place Queue::take_place(const protocol::Tenant& tenant) {
  if (Place place = limit_.try_take(tenant)) {
    const std::scoped_lock lock(mutex_);
    ++begun_;
    if (tenant.is_check) ++checks_begun_[tenant.member];
    return place;
  }
  fail(ErrorKind::Busy,
       "the worker's queue is full, with {} requests, and you have your share; try again shortly",
       limit_.held());
}

std::unique_ptr<Generation> Queue::admit(
    const protocol::Tenant& tenant, const std::function<std::unique_ptr<Generation>()>& start) {
  return std::make_unique<Admitted>(take_place(tenant), start);
}

protocol::OtherTraffic Queue::traffic_beside(const protocol::Tenant& tenant) {
  const std::scoped_lock lock(mutex_);
  const auto own = checks_begun_.find(tenant.member);
  if (own == checks_begun_.end()) return {begun_, static_cast<int64_t>(limit_.held())};
  const auto own_in_flight = static_cast<int64_t>(limit_.held_by_member(tenant));
  return {begun_ - own->second,
          std::max<int64_t>(static_cast<int64_t>(limit_.held()) - own_in_flight, 0)};
}

}  // namespace paddock::worker
