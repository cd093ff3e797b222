#include "server/arena/voters.h"

#include "base/error.h"
#include "base/strings.h"
#include "server/store/feedback/completions.h"
#include "server/store/votes/battles.h"
#include "server/store/votes/experiment_users.h"

namespace paddock::arena {
namespace {

// A user who only chats is no voter, so that their name goes with their last kept reply.
void enrol_if_chatting(store::Sql& sql, std::string_view user_id) {
  if (store::has_counted_completions(sql, user_id)) store::enrol_voter(sql, user_id);
}

// A few at a time, so that votes and chats need not wait for a long deletion.
void delete_in_batches(store::Database& database, Time cutoff, int batch,
                       int64_t (*delete_before)(store::Sql&, Time, int)) {
  for (int64_t deleted = batch; deleted == batch;) {
    database.transact_in_parallel(
        [&](store::Sql& sql) { deleted = delete_before(sql, cutoff, batch); });
  }
}

}  // namespace

store::Voter void_voter(store::Database& database, std::string_view name, bool is_voided) {
  database.transact([&](store::Sql& sql) { enrol_if_chatting(sql, name); });
  std::optional<store::Voter> voter = store::find_voter(database, name);
  if (!voter) {
    fail(ErrorKind::NotFound,
         "nobody called '{}' has had a battle or has a reply kept; `paddock voters` lists "
         "who has voted",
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
  // Only the void called for the name of one who has had no battle.
  if (!is_voided && voter->kind == store::VoterKind::User &&
      !store::has_battles(database, voter->id)) {
    store::unlink_voter(database, *voter);
  }
  return std::move(*voter);
}

Forgotten forget_user(store::Database& database, std::string_view user_id, Time now) {
  Forgotten forgotten;
  database.transact([&](store::Sql& sql) {
    enrol_if_chatting(sql, user_id);
    // As in voiding, the name may be a voter id.
    const std::optional<store::Voter> voter = store::find_voter(sql, user_id);
    const bool has_name = voter && voter->user_id;
    forgotten = {};
    if (has_name) {
      store::unlink_voter(sql, *voter);
      forgotten.conversations = store::delete_texts_of(sql, voter->id);
    }
    // Forgetting a developer by voter id must not also forget an app's user with the same name.
    const bool is_user = has_name && voter->kind == store::VoterKind::User;
    if (has_name && !is_user) {
      store::note_forgetting(sql, *voter->user_id, store::VoterKind::Developer, now);
      forgotten.replies = store::delete_completions_kept_by(sql, voter->id);
    }
    const std::string_view name = is_user ? *voter->user_id : user_id;
    store::note_forgetting(sql, name, store::VoterKind::User, now);
    forgotten.replies += store::delete_completions_of_user(sql, name);
    forgotten.experiments = store::forget_experiment_user(sql, name);
    forgotten.was_known = has_name || forgotten.replies > 0 || forgotten.experiments > 0;
  });
  return forgotten;
}

void delete_conversations_before(store::Database& database, Time cutoff) {
  constexpr int kBattlesAtOnce = 1000;
  constexpr int kRepliesAtOnce = 200;
  delete_in_batches(database, cutoff, kBattlesAtOnce, store::delete_texts_before);
  delete_in_batches(database, cutoff, kRepliesAtOnce, store::delete_completions_before);
}

void anonymize_experiments_before(store::Database& database, Time cutoff) {
  constexpr int kUsersAtOnce = 200;
  for (const std::string& id : store::experiments_to_anonymize(database, cutoff)) {
    database.transact([&](store::Sql& sql) { store::anonymize_some_users(sql, id, kUsersAtOnce); });
  }
}

}  // namespace paddock::arena
