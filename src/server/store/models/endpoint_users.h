#pragma once

#include <string_view>

#include "server/store/database.h"

namespace paddock::store {

// Notes that a tenant uses the host and port of this URL, through whichever submission or server.
// True from the second tenant on, for all of them.
bool is_endpoint_shared_after_use(Sql& sql, std::string_view url, std::string_view tenant);

}  // namespace paddock::store
