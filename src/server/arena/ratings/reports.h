#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "server/arena/ratings/leaderboard.h"
#include "server/store/votes/ratings.h"

// What is told of a board besides its rows. docs/arena.md lists the fields.
namespace paddock::arena {

// When it was made and what it rests on, with `notes`: what a reader should know, in sentences.
Json describe_fit(const Snapshot& snapshot, Time now, int64_t last_stored_vote);

// One more such sentence, if the fit has another anchor than the operator's `wanted` one.
std::optional<std::string> note_on_anchor(const Snapshot& snapshot, const Roster& roster,
                                          std::string_view wanted);

// Among the first `size` rows that are featured.
Json win_matrix(const Snapshot& snapshot, std::span<const BoardRow* const> rows, size_t size);

Json compare(const Snapshot& snapshot, const BoardRow& a, const BoardRow& b);

// The stored points, and then the rating of now.
Json describe_history(std::vector<store::RatingPoint> points, const Snapshot& snapshot,
                      std::string_view id);

std::span<const std::string> csv_columns();

}  // namespace paddock::arena
