#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domain/submission/record.h"
#include "server/store/database.h"

// A blend outlives its members, and answers for as long as one of them serves.
namespace paddock::lifecycle {

std::vector<std::string> serving_members(store::Sql& sql, const submission::Record& blend);

// The aliases of blends in which this submission is the last that serves.
std::vector<std::string> aliases_resting_on(store::Sql& sql, std::string_view member_id);

}  // namespace paddock::lifecycle
