#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/store/database.h"

// The heads that have been made the server's default reward model. Earlier ones stay listed, and so
// do their uploads: a card that names one can always be submitted again.
namespace paddock::store {

struct DefaultReward {
  std::string model;  // "org/name@commit", or an upload's name; empty to go back to the setting
  std::string upload;
  std::string revision;
  std::string head;  // its head.json
  std::string set_by;
  Time set_at;
};

// Call within a transaction.
void push_default_reward(Sql& sql, const DefaultReward& reward);

// The latest, unless that went back to the setting.
std::optional<DefaultReward> find_default_reward(Sql& sql);

// `source` is an upload's id, or "org/name@commit".
bool has_been_default_reward(Sql& sql, std::string_view source);

}  // namespace paddock::store
