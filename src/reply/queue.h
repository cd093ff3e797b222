#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "reply/generator.h"

namespace paddock::reply {

// Bounds the requests that a worker holds, running or waiting. Any thread may use it. It must
// outlive its places.
class Queue {
 public:
  class Place {
   public:
    // Throws Busy if the queue is full.
    explicit Place(Queue& queue);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { --queue_.requests_; }

   private:
    Queue& queue_;
  };

  explicit Queue(int most_requests) : most_requests_(most_requests) {}

  // Takes a place, starts the generation and keeps the place until its reply is chosen.
  std::unique_ptr<Generation> admit(const std::function<std::unique_ptr<Generation>()>& start);

 private:
  int most_requests_;
  std::atomic<int> requests_ = 0;
};

}  // namespace paddock::reply
