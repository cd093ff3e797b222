#pragma once

#include <optional>
#include <string>

#include "base/json/json.h"
#include "domain/submission/record.h"
#include "server/arena/options.h"
#include "server/arena/ratings/snapshot.h"

// What cards and the leaderboard's rows share. docs/arena.md lists the fields.
namespace paddock::arena {

// The part of a card that anyone who sees the leaderboard may: its figures and its name, but no
// URL, folder, template or log.
Json public_fields_of(const submission::Record& record);

// Sets the rating, the counts and `ineligible_reason` on a card or on its public part.
void add_rating_fields(Json& card, const submission::Record& record, const Snapshot& snapshot,
                       const std::optional<std::string>& broken_rule,
                       const EligibilityRules& rules);

}  // namespace paddock::arena
