#include "model/remote/silence_watch.h"

#include "base/error.h"

namespace paddock::remote {

SilenceWatch::Call::Call(SilenceWatch& watch, const std::stop_token& stop)
    : watch_(watch), caller_(stop), link_(stop, [this] { source_.request_stop(); }) {
  const std::scoped_lock lock(watch_.mutex_);
  if (watch_.calls_.empty()) watch_.silence_.restart();
  entry_ = watch_.calls_.insert(watch_.calls_.end(), source_);
  watch_.opened_.notify_one();
}

SilenceWatch::Call::~Call() {
  const std::scoped_lock lock(watch_.mutex_);
  watch_.calls_.erase(entry_);
  ++watch_.events_;
}

SilenceWatch::SilenceWatch(std::string url, Seconds timeout)
    : url_(std::move(url)),
      timeout_(timeout),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void SilenceWatch::note_heard() {
  const std::scoped_lock lock(mutex_);
  silence_.restart();
  ++events_;
}

void SilenceWatch::run(const std::stop_token& stop) {
  while (!answers_beside_a_call(stop)) {
    if (stop.stop_requested()) return;
  }
  const Seconds before_probe = timeout_ / 3;
  std::unique_lock lock(mutex_);
  while (opened_.wait(lock, stop, [&] { return !calls_.empty(); }) && !stop.stop_requested()) {
    const Seconds silence = silence_.elapsed();
    lock.unlock();
    const bool is_probed = silence >= before_probe;
    if (!is_probed) sleep_for(before_probe - silence, stop);
    const bool has_answered = is_probed && answers(timeout_ - before_probe, stop);
    lock.lock();

    const bool is_frozen = is_probed && !has_answered && silence_.elapsed() >= timeout_;
    if (is_frozen) {
      for (std::stop_source& call : calls_) call.request_stop();
    }
    if (is_frozen || has_answered) silence_.restart();
  }
}

// Needs two answered probes with a pause after each, because a server that handles one request at a
// time may answer a probe between two calls, or just as a call ends.
bool SilenceWatch::answers_beside_a_call(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!opened_.wait(lock, stop, [&] { return !calls_.empty(); })) return false;
  const uint64_t before = events_;
  lock.unlock();
  const auto stays_quiet = [&] { return sleep_for(timeout_ / 30, stop) && events_ == before; };
  for (int probes = 0; probes < 2; ++probes) {
    if (!stays_quiet() || !answers(timeout_, stop)) return false;
  }
  return stays_quiet();
}

// A quick failure, such as a closed connection, shows life too.
bool SilenceWatch::answers(Seconds timeout, const std::stop_token& stop) const {
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(timeout);
  const Stopwatch waited;
  try {
    client_.stream({.url = url_,
                    .headers = {{"Connection", "close"}},
                    .connect_timeout = limit,
                    .silence_timeout = limit,
                    .stop = stop},
                   {.on_head = [](const http::Response&) { return true; },
                    .on_data = [](std::string_view) { return false; }});
    return true;
  } catch (const Error&) {
    return waited.elapsed() < timeout / 2;
  }
}

}  // namespace paddock::remote
