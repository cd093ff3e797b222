#pragma once

#include <stop_token>

#include "base/net/http_client.h"
#include "server/lifecycle/jobs/leadership.h"
#include "server/lifecycle/jobs/periodic.h"
#include "server/store/operations/webhooks.h"

namespace paddock::lifecycle {

// Tries each message that is due once, oldest first and all webhooks side by side. One that fails
// is put off, and after about three days given up.
void deliver_due_messages(store::Database& database, const Clock& clock, const http::Client& http,
                          const std::stop_token& stop);

// Empties the outbox in the background, if this server leads. Its destructor makes a last, short
// round, so that a server that lives for one command tells of what that command did.
class WebhookSender {
 public:
  WebhookSender(store::Database& database, const Clock& clock, Leadership& leadership);
  WebhookSender(const WebhookSender&) = delete;
  WebhookSender& operator=(const WebhookSender&) = delete;
  ~WebhookSender();

  void wake() { loop_.wake(); }

 private:
  void send_round();

  store::Database& database_;
  const Clock& clock_;
  Leadership& leadership_;
  http::Client http_;
  std::stop_source stop_;
  Periodic loop_;
};

}  // namespace paddock::lifecycle
