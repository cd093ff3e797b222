#pragma once

#include <string_view>

#include "server/store/database.h"

// How often a model has been scored for the gate without passing it. A lineage names the
// submissions that share the count.
namespace paddock::store {

// Counts a miss beforehand, so that breaking an attempt off does not erase it, and once for a job.
// Returns the number of this attempt, from 1. A submission that passed last time keeps its number.
// Call it in a transaction.
int begin_gate_attempt(Sql& sql, std::string_view submission_id, std::string_view lineage);

// Each takes that miss back: for a pass, and for an attempt that got no reply at all.
void pass_gate_attempt(Sql& sql, std::string_view submission_id);
void void_gate_attempt(Sql& sql, std::string_view submission_id);

}  // namespace paddock::store
