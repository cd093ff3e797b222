#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

namespace paddock::cli {

// The ids among `cards` (id -> card) that a user may mean by `typed`, in any case: those with that
// model_name, or else those that begin with it or end in it after a "_". A name that a failed or
// torn-down submission shares with others means the others, since it was likely taken again.
std::vector<std::string> ids_meant_by(std::string_view typed, const Json& cards);

}  // namespace paddock::cli
