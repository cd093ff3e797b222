#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "domain/chat/conversation.h"
#include "server/access/caller.h"

namespace paddock::arena {

struct BattleRequest {
  chat::Conversation conversation;
  access::Caller caller;
  std::string user_id;              // from access::voter_for
  std::string judge;                // the model that will vote, if no person will
  std::vector<std::string> models;  // two ids, which makes it unranked; or none
  std::string request_id;
  std::stop_token stop;
};

}  // namespace paddock::arena
