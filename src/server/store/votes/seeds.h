#pragma once

#include <string>
#include <string_view>

#include "server/store/database.h"

namespace paddock::store {

// A secret that all servers on the database share. It is made at random when first asked for.
std::string seed_named(Sql& sql, std::string_view name);

}  // namespace paddock::store
