#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <type_traits>

#include "base/error.h"
#include "base/net/http_routes.h"

namespace paddock::api {

// Does a request's slow work on a second thread, so that the handler can watch for the client to
// hang up, and can see the first result or failure before it commits to a status. Destroying it
// stops the work.
template <typename Event>
class BackgroundCall {
 public:
  using Emit = std::function<void(Event)>;

  // `work` emits at least one event, or throws.
  BackgroundCall(const http::Call& call,
                 std::function<void(const Emit&, const std::stop_token&)> work)
      : call_(call), thread_([this, work = std::move(work)](const std::stop_token& stop) {
          try {
            work([this](Event event) { post([&] { events_.push_back(std::move(event)); }); }, stop);
          } catch (...) {
            post([this] { failure_ = std::current_exception(); });
          }
        }) {}

  // Waits for the next event. Throws what the work threw, or Invalid if the client has gone.
  // `on_wait` runs several times a second meanwhile.
  Event next(const std::function<void()>& on_wait = {}) {
    constexpr auto kHangUpLatency = std::chrono::milliseconds(100);
    std::unique_lock lock(mutex_);
    while (!news_.wait_for(lock, kHangUpLatency, [this] { return !events_.empty() || failure_; })) {
      if (call_.client_gone()) fail(ErrorKind::Invalid, "the client hung up");
      if (on_wait) on_wait();
    }
    if (events_.empty()) std::rethrow_exception(failure_);
    Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

 private:
  void post(const std::function<void()>& change) {
    const std::scoped_lock lock(mutex_);
    change();
    news_.notify_one();
  }

  const http::Call& call_;
  std::mutex mutex_;
  std::condition_variable news_;
  std::deque<Event> events_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

// Returns what `work` does with a stop token, which is set if the client hangs up.
template <typename Work>
auto until_hang_up(const http::Call& call, Work work) {
  using Result = std::invoke_result_t<Work, std::stop_token>;
  const auto run = [&](const auto& emit, const std::stop_token& stop) { emit(work(stop)); };
  return BackgroundCall<Result>(call, run).next();
}

}  // namespace paddock::api
