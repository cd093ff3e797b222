#include "server/evaluate/load.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <ranges>
#include <thread>

namespace paddock::evaluate {
namespace {

class ThreadedLoad final : public Load {
 public:
  explicit ThreadedLoad(SendRequest send) : send_(std::move(send)) {}

  Seconds now() const override { return age_.elapsed(); }

  void send(int client) override {
    threads_[client] = std::jthread([this, client](const std::stop_token& stop) {
      Ending ending = exchange(client, stop);
      const std::lock_guard lock(mutex_);
      endings_.push_back(std::move(ending));
      ended_.notify_one();
    });
  }

  std::optional<Ending> await(Seconds timeout) override {
    std::unique_lock lock(mutex_);
    if (!ended_.wait_for(lock, timeout, [this] { return !endings_.empty(); })) return std::nullopt;
    Ending ending = std::move(endings_.front());
    endings_.pop_front();
    return ending;
  }

  void hang_up() override {
    for (std::jthread& thread : std::views::values(threads_)) thread.request_stop();
    threads_.clear();
    endings_.clear();
  }

 private:
  Ending exchange(int client, const std::stop_token& stop) const {
    Ending ending{.client = client};
    const Stopwatch watch;
    try {
      ending.usage = send_(stop);
    } catch (const std::exception& error) {
      ending.failure.emplace(kind_of(error), error.what());
    }
    ending.latency = watch.elapsed();
    return ending;
  }

  const SendRequest send_;
  const Stopwatch age_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::deque<Ending> endings_;
  std::map<int, std::jthread> threads_;  // last, as they use the rest
};

}  // namespace

std::unique_ptr<Load> make_threaded_load(SendRequest send) {
  return std::make_unique<ThreadedLoad>(std::move(send));
}

}  // namespace paddock::evaluate
