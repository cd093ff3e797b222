#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <vector>

#include "server/evaluate/load.h"

namespace paddock::evaluate {

// A server in simulated time. It works on `slots` requests at once, and the rest wait in line.
class SimulatedServer final : public Load {
 public:
  std::function<double()> service_time = [] { return 1; };
  size_t slots = 1;

  // By how much each request in service slows down, given their number.
  std::function<double(double)> slowdown = [](double) { return 1; };

  size_t max_requests = std::numeric_limits<size_t>::max();  // past this it answers `refusal`
  ErrorKind refusal = ErrorKind::Busy;
  bool notices_hang_ups = true;
  protocol::Usage usage{1024, 0, 512};

  Seconds now() const override { return Seconds(now_); }

  void send(int client) override {
    if (requests_.size() >= max_requests) return refused_.push_back(client);
    requests_.push_back({client, now_, service_time()});
  }

  std::optional<Ending> await(Seconds timeout) override {
    if (!refused_.empty()) return Ending{refused_.back(), {}, {}, Error(refusal, "it is full")};
    const auto served_end = requests_.begin() + std::min(slots, requests_.size());
    const double factor = slowdown(served_end - requests_.begin());
    const auto next = std::ranges::min_element(requests_.begin(), served_end, {}, &Request::work);
    const double work = std::min(next->work, timeout.count() / factor);
    now_ += work * factor;
    std::for_each(requests_.begin(), served_end, [&](Request& request) { request.work -= work; });
    if (next->work > 0) return std::nullopt;
    const Request ended = *next;
    requests_.erase(next);
    if (ended.client == kNobody) return std::nullopt;
    return Ending{ended.client, Seconds(now_ - ended.sent), usage};
  }

  void hang_up() override {
    refused_.clear();
    if (notices_hang_ups) requests_.clear();
    for (Request& request : requests_) request.client = kNobody;
  }

 private:
  static constexpr int kNobody = -1;

  struct Request {
    int client;
    double sent;
    double work;  // the seconds that it would still take alone
  };

  double now_ = 0;
  std::deque<Request> requests_;
  std::vector<int> refused_;
};

}  // namespace paddock::evaluate
