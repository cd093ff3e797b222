#include "server/arena/voters.h"

#include "base/error.h"
#include "base/strings.h"
#include "server/store/votes/battles.h"
#include "server/store/votes/experiment_users.h"

namespace paddock::arena {

store::Voter void_voter(store::Database& database, std::string_view name, bool is_voided) {
  std::optional<store::Voter> voter = store::find_voter(database, name);
  if (!voter) {
    fail(ErrorKind::NotFound, "nobody called '{}' has had a battle; `paddock voters` lists who has",
         excerpt(name));
  }
  const auto developer = store::find_voter(database, name, store::VoterKind::Developer);
  if (developer && developer->id != voter->id) {
    fail(
        ErrorKind::Invalid,
        "'{}' is both an app's user and a developer; give {} for the user, or {} for the developer",
        excerpt(name), voter->id, developer->id);
  }
  store::set_voided(database, voter->id, is_voided);
  voter->is_voided = is_voided;
  return std::move(*voter);
}

Forgotten forget_user(store::Database& database, std::string_view user_id) {
  Forgotten forgotten;
  database.transact([&](store::Sql& sql) {
    // As in voiding, the name may be a voter id.
    const std::optional<store::Voter> voter = store::find_voter(sql, user_id);
    const bool has_name = voter && voter->user_id;
    forgotten = {.had_battles = has_name};
    if (has_name) {
      store::unlink_voter(sql, *voter);
      forgotten.conversations = store::delete_texts_of(sql, voter->id);
    }
    // Forgetting a developer by voter id must not also forget an app's user with the same name.
    const bool is_user = has_name && voter->kind == store::VoterKind::User;
    forgotten.experiments = store::forget_experiment_user(sql, is_user ? *voter->user_id : user_id);
  });
  return forgotten;
}

// A few at a time, so that votes need not wait for a long deletion.
void delete_conversations_before(store::Database& database, Time cutoff) {
  constexpr int kBatch = 1000;
  for (int64_t deleted = kBatch; deleted == kBatch;) {
    database.transact_in_parallel(
        [&](store::Sql& sql) { deleted = store::delete_texts_before(sql, cutoff, kBatch); });
  }
}

void anonymize_experiments_before(store::Database& database, Time cutoff) {
  constexpr int kUsersAtOnce = 200;
  for (const std::string& id : store::experiments_to_anonymize(database, cutoff)) {
    database.transact([&](store::Sql& sql) { store::anonymize_some_users(sql, id, kUsersAtOnce); });
  }
}

}  // namespace paddock::arena
