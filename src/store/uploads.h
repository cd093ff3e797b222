#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store/database.h"

namespace paddock::store {

void insert_upload(Sql& sql, std::string_view id, std::string_view owner, Time now);
bool owns_upload(Sql& sql, std::string_view id, std::string_view owner);

// Forgets the uploads from before `cutoff` that no submission holds, and returns their ids.
std::vector<std::string> delete_unheld_uploads(Sql& sql, Time cutoff);

}  // namespace paddock::store
