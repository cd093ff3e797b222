#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/net/http_client.h"

namespace paddock::remote {

// Tells a frozen server from one that is slow to reply. While calls are open and none hears
// anything, it sends a GET that needs no model. If even that has no answer, of any status, within
// the timeout, it stops them all. A server that takes one request at a time cannot be told from a
// frozen one, so this holds only once it has answered probes beside a call. Any thread may use it.
class SilenceWatch {
 public:
  // One open call. It must not outlive the watch.
  class Call {
   public:
    Call(SilenceWatch& watch, const std::stop_token& stop);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    // Stopped by the caller's token or by the watch.
    std::stop_token stop() const { return source_.get_token(); }
    bool was_given_up() const { return source_.stop_requested() && !caller_.stop_requested(); }

   private:
    SilenceWatch& watch_;
    std::stop_token caller_;
    std::stop_source source_;
    std::stop_callback<std::function<void()>> link_;
    std::list<std::stop_source>::iterator entry_;
  };

  SilenceWatch(std::string url, Seconds timeout);

  void note_heard();

 private:
  void run(const std::stop_token& stop);
  bool answers_beside_a_call(const std::stop_token& stop);
  bool answers(Seconds timeout, const std::stop_token& stop) const;

  const std::string url_;
  const Seconds timeout_;
  const http::Client client_;

  std::mutex mutex_;
  std::condition_variable_any opened_;
  std::list<std::stop_source> calls_;
  Stopwatch silence_;
  std::atomic<uint64_t> events_ = 0;  // times that a call has heard something, or ended
  std::jthread thread_;
};

}  // namespace paddock::remote
