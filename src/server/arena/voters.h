#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "server/store/votes/voters.h"

// What an admin does about voters, and about the personal data that they leave.
namespace paddock::arena {

// Takes a voter's votes and feedback, past and future, out of the figures, or puts them back.
// `name` is a user_id or a voter id. Throws NotFound, or Invalid if both a user and a developer
// have that name.
store::Voter void_voter(store::Database& database, std::string_view name, bool is_voided);

struct Forgotten {
  bool was_known = false;
  int64_t conversations = 0;  // of battles
  int64_t replies = 0;        // that were kept
  int64_t experiments = 0;
};

// Deletes a user's conversations and user_id. The votes stay, under their random voter id, and so
// does a void. A user who is unknown, or forgotten already, is no error.
Forgotten forget_user(store::Database& database, std::string_view user_id, Time now);

// Those of battles, and kept replies.
void delete_conversations_before(store::Database& database, Time cutoff);

// Forgets some users of the experiments that ended before `cutoff`. Later calls get to the rest.
void anonymize_experiments_before(store::Database& database, Time cutoff);

}  // namespace paddock::arena
