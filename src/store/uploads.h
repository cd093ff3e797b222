#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/database.h"

namespace paddock::store {

void insert_upload(Sql& sql, std::string_view id, std::string_view owner, Time now);
std::optional<std::string> upload_owner(Sql& sql, std::string_view id);

// Forgets the uploads from before `cutoff` that no submission holds, and returns their ids.
std::vector<std::string> delete_unheld_uploads(Sql& sql, Time cutoff);

}  // namespace paddock::store
