#pragma once

#include <string>

#include "server/feedback/kept_replies.h"
#include "server/gateway/gateway.h"
#include "server/platform/services/services.h"

namespace paddock::platform {

struct IncomingChat;

// Keeps the reply to one chat. For one thread at a time.
class ChatStorage {
 public:
  // Throws Invalid if the request is. Nothing else throws: a user gets a reply that cannot be kept.
  ChatStorage(Platform& platform, Caller caller, const IncomingChat& chat,
              const submission::Record& target);

  // Only the first of these calls does anything. A client that is not shown all candidates has as
  // many as it asked for.
  void on_reply(const std::string& completion_id, const gateway::Answer& answer,
                bool shows_all_candidates);
  void on_stopped(const std::string& completion_id);  // by the client, who has read a part
  void on_no_reply();

 private:
  void keep(const feedback::GivenReply& reply);

  Platform& platform_;
  Caller caller_;
  std::string target_id_;
  feedback::StoredChat chat_;
  size_t wanted_ = 1;
  bool has_token_prompt_ = false;
  bool has_ended_ = false;
};

}  // namespace paddock::platform
