#include "server/lifecycle/jobs/periodic.h"

#include <utility>

#include "base/log.h"

namespace paddock::lifecycle {

Periodic::Periodic(std::string name, Seconds interval, std::function<void()> step)
    : thread_([this, name = std::move(name), interval,
               step = std::move(step)](const std::stop_token& stop) {
        std::string last_failure;  // a full disk would otherwise be logged every round
        while (!stop.stop_requested()) {
          try {
            step();
            last_failure.clear();
          } catch (const std::exception& error) {
            if (last_failure != error.what()) log::error("{}: {}", name, error.what());
            last_failure = error.what();
          }
          std::unique_lock lock(mutex_);
          wakes_.wait_for(lock, stop, interval, [this] { return std::exchange(woken_, false); });
        }
      }) {}

void Periodic::wake() {
  const std::scoped_lock lock(mutex_);
  woken_ = true;
  wakes_.notify_one();
}

void Periodic::stop() { thread_ = {}; }

}  // namespace paddock::lifecycle
