#pragma once

#include <string_view>

#include "server/store/database.h"

// A named right that one holder has at a time, until it runs out.
namespace paddock::store {

// Takes a lease that is free, or extends the holder's own. False while another has it.
bool take_lease(Sql& sql, std::string_view name, std::string_view holder, Time now, Time until);

void release_lease(Sql& sql, std::string_view name, std::string_view holder);

}  // namespace paddock::store
