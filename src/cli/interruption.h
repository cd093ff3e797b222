#pragma once

#include <stop_token>
#include <thread>

#include "base/os/signals.h"

namespace paddock::cli {

// Turns the first SIGINT or SIGTERM into a request to stop, so that the job can clear up.
class Interruption {
 public:
  std::stop_token token() const { return source_.get_token(); }

 private:
  StopSignal signal_;
  std::stop_source source_;
  std::jthread watcher_{[this](const std::stop_token& finished) {
    while (!finished.stop_requested() && !signal_.wait_for(Seconds(0.02))) continue;
    source_.request_stop();
  }};
};

}  // namespace paddock::cli
