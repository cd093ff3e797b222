#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

#include "worker/generation/generator.h"

namespace paddock::worker {

// Carries a generation's events from the threads that do the work to the one that answers the
// client. Sending never waits, so a slow client holds up no one else.
class Channel {
 public:
  explicit Channel(scoring::HungUp hung_up) : hung_up_(std::move(hung_up)) {}

  bool wanted();  // false once it is closed or the client has gone
  void send(protocol::ReplyEvent event);
  void send_failure(std::exception_ptr failure);  // only the first counts

  // Throws the failure, or Unavailable once the client has gone.
  protocol::ReplyEvent receive();

  // From now on nothing is wanted, and the client is not asked after.
  void close();

 private:
  void check_client();  // with the mutex held

  std::mutex mutex_;
  std::condition_variable sent_;
  scoring::HungUp hung_up_;
  bool closed_ = false;
  std::deque<protocol::ReplyEvent> events_;
  std::exception_ptr failure_;
};

}  // namespace paddock::worker
