#pragma once

#include <string_view>

#include "base/json/json.h"
#include "server/store/database.h"

namespace paddock::feedback {

// Sets the card's `feedback` to the submission's rates, each {value, lo95, hi95, n, users}. What is
// null gets its reason in `not_measured`.
void add_feedback_fields(Json& card, store::Sql& sql, std::string_view submission_id);

}  // namespace paddock::feedback
