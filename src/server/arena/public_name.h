#pragma once

#include <string>
#include <string_view>

#include "server/store/database.h"

namespace paddock::arena {

inline bool is_address(std::string_view owner) { return owner.contains('@'); }

// What the leaderboard calls an owner: the name itself, or for an email address a lasting
// pseudonym, which nobody can check a guessed address against.
std::string public_name(store::Sql& sql, std::string_view owner);

}  // namespace paddock::arena
