#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "domain/chat/conversation.h"
#include "server/store/database.h"

// Replies that were kept under their completion id. All of it is personal data, so a reply goes
// whole: its row, its texts, its digests and its part in the tallies. Whatever changes something
// must be called within a transaction.
namespace paddock::store {

enum class Thumb { None, Up, Down };

// What the user did about a reply. Each index is that of a candidate.
struct Reactions {
  bool is_retried = false;
  bool went_on = false;
  bool is_ended = false;

  Thumb thumb = Thumb::None;
  int thumb_index = 0;

  std::optional<int> edit_index;

  bool is_chosen = false;  // among the attempts of its turn, of which at most one is
  int chosen_index = 0;
  bool saw_all_candidates = false;  // or else only those up to the chosen one

  bool operator==(const Reactions&) const = default;
};

struct Completion {
  std::string id;
  Time created;
  std::string kept_by;  // the tenant of an app's or an admin's key, or a developer's voter id
  std::string user_id;  // the app's; empty if it gave none
  std::string model;    // as it was asked for: an id, an alias or an experiment

  std::string submission_id;  // that wrote it
  std::string blend_id;       // that drew this submission, if any did

  std::string conversation_id;  // random, and passed on from each reply to the next
  std::string turn_id;          // shared by the attempts at one reply
  std::string history_digest;   // of kept_by, user_id and all that it replied to

  int candidates = 1;
  bool counts = false;  // in rates and exports
  Reactions reactions;
};

struct CompletionTexts {
  chat::Conversation conversation;
  std::vector<std::string> candidates;
  std::string edit;
};

// By which a text is known again in a later request's history.
struct ReplyDigest {
  std::string digest;
  int index = 0;
};
inline constexpr int kIndexOfEdit = -1;

// Holds up every other transaction that calls this for `kept_by`, on any server, until this ends.
void lock_completions_of(Sql& sql, std::string_view kept_by);

void insert_completion(Sql& sql, const Completion& completion,
                       const std::optional<CompletionTexts>& texts,
                       std::span<const ReplyDigest> digests);

// Both do nothing if the reply has been deleted meanwhile. An edit replaces an earlier one.
void save_reactions(Sql& sql, const Completion& completion, const Reactions& before);
void save_edit(Sql& sql, const Completion& completion, std::string_view text,
               std::string_view digest);

void merge_turns(Sql& sql, std::string_view turn_id, std::string_view into);

std::optional<Completion> find_completion(Sql& sql, std::string_view id);
std::optional<CompletionTexts> find_completion_texts(Sql& sql, std::string_view id);

// Oldest first.
std::vector<Completion> attempts_of(Sql& sql, std::string_view turn_id);

// The last with this history and model that was kept by `until`.
std::optional<Completion> last_attempt(Sql& sql, std::string_view history_digest,
                                       std::string_view model, Time until);

struct ReplyMatch {
  Completion completion;
  int index = 0;  // or kIndexOfEdit
};

// Both give the newest `max`, newest first.
std::vector<ReplyMatch> replies_with_digest(Sql& sql, std::string_view digest, int max);
std::vector<Completion> completions_of_user(Sql& sql, std::string_view kept_by,
                                            std::string_view user_id, int max);

bool has_counted_completions(Sql& sql, std::string_view user_id);

struct ListedCompletion {
  Completion completion;
  bool has_siblings = false;  // in its turn
};

// The next `max` that count and were kept by `until`, oldest first, but for voided voters'.
std::vector<ListedCompletion> counted_completions(Sql& sql, const Completion& after, Time until,
                                                  int max);

// Deletes the oldest of `kept_by` while they take more than `max_bytes`, but no more than a
// thousand in one call.
void limit_completions(Sql& sql, std::string_view kept_by, uint64_t max_bytes);

// Each tells how many it deleted.
int64_t delete_completions_before(Sql& sql, Time cutoff, int max);
int64_t delete_completions_of_user(Sql& sql, std::string_view user_id);
int64_t delete_completions_kept_by(Sql& sql, std::string_view kept_by);

}  // namespace paddock::store
