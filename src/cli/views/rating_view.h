#pragma once

#include <string>

#include "base/json/json.h"
#include "cli/console.h"

// The arena's figures in words. Each takes a card or a row of the leaderboard, and is empty where
// there is no figure.
namespace paddock::cli {

std::string format_rating(const Json& row);    // "1012", or "1012*" while it is provisional
std::string format_interval(const Json& row);  // "990 to 1034"
std::string format_rank(const Json& row);      // "2 (1-3)"
std::string format_safety(const Json& row);    // "0.95 (0.92 to 0.97)"

// What a board rests on, how old it is, and its notes.
void print_fit(Output& output, const Json& fit, bool is_auto);

}  // namespace paddock::cli
