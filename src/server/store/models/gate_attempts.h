#pragma once

#include <string_view>

#include "server/store/database.h"

// How often a model has been scored for the gate without passing it. A lineage names the
// submissions that share the count.
namespace paddock::store {

// Counts the attempt as a miss in advance, once for each job, so that cancelling it erases nothing.
// Returns its number, from 1. A submission that passed last time keeps its number. Call it in a
// transaction.
int begin_gate_attempt(Sql& sql, std::string_view submission_id, std::string_view lineage);

// Each withdraws that miss: for a pass, and for an attempt that got no reply at all.
void pass_gate_attempt(Sql& sql, std::string_view submission_id);
void void_gate_attempt(Sql& sql, std::string_view submission_id);

}  // namespace paddock::store
