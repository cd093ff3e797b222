#pragma once

#include <optional>

#include "base/json/json.h"
#include "domain/submission/record.h"

namespace paddock::submission {

// The card's `replies`: the shares of cut, repeated and blank ones, and their mean length. They
// come from the safety stage or the stress check, whichever asked for more. Nothing if neither has
// counted any.
std::optional<Json> reply_figures(const Outcome& outcome);

}  // namespace paddock::submission
