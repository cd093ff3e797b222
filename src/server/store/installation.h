#pragma once

#include <string>

#include "server/store/database.h"

namespace paddock::store {

// Tells this database from any other but its copies. The first to ask makes it.
std::string installation_id(Database& database);

}  // namespace paddock::store
