#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

// Which submissions need which stored items: artifacts by their key, uploads by their id. An item
// is held before it is used, and removed only while nobody holds it.
namespace paddock::store {

void hold(Sql& sql, std::string_view submission_id, std::string_view item);
bool is_held(Sql& sql, std::string_view item);

std::vector<std::string> held_by(Sql& sql, std::string_view submission_id);

// Newest first.
std::vector<std::string> holders_of(Sql& sql, std::string_view item);

// Returns what the submission held.
std::vector<std::string> let_go(Sql& sql, std::string_view submission_id);

}  // namespace paddock::store
