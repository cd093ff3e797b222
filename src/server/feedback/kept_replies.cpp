#include "server/feedback/kept_replies.h"

#include <algorithm>
#include <functional>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/strings.h"
#include "server/access/voting.h"
#include "server/store/stored_text.h"
#include "server/store/votes/voters.h"

namespace paddock::feedback {
namespace {

constexpr uint64_t kMaxTextOfDeveloper = 32'000'000;
constexpr size_t kMaxCandidatesText = 128'000;  // together

// Empty for a developer who has no replies kept.
std::string keeper_of(store::Sql& sql, const access::Caller& caller) {
  if (access::speaks_for_users(caller)) return caller.tenant();
  const auto voter = store::find_voter(sql, caller.owner, store::VoterKind::Developer);
  return voter ? voter->id : "";
}

std::string random_id(std::string_view prefix) {
  return fmt::format("{}_{}", prefix, random_hex(12));
}

using TurnChange = std::function<void(std::span<Completion> attempts, size_t place)>;

// Returns the number of attempts in the reply's turn.
size_t change_turn(store::Sql& sql, const Completion& reply, const TurnChange& change) {
  const std::vector<Completion> before = store::attempts_of(sql, reply.turn_id);
  const auto found = std::ranges::find(before, reply.id, &Completion::id);
  if (found == before.end()) return before.size();
  std::vector<Completion> attempts = before;
  change(attempts, found - before.begin());
  for (size_t place = 0; place < attempts.size(); ++place) {
    store::save_reactions(sql, attempts[place], before[place].reactions);
  }
  return before.size();
}

// Returns the turn that a reply to the request belongs to.
std::string mark_earlier_replies(store::Sql& sql, const Links& links) {
  if (const auto& match = links.continued) {
    change_turn(sql, match->completion, [&](std::span<Completion> attempts, size_t place) {
      apply_going_on(attempts, place, match->index);
    });
  }
  if (!links.retried) return random_id("turn");
  const size_t count =
      change_turn(sql, *links.retried, [](std::span<Completion> attempts, size_t place) {
        for (Completion& attempt : attempts) attempt.reactions.is_chosen = false;
        attempts[place].reactions.is_retried = true;
      });
  return count < kMaxAttempts ? links.retried->turn_id : random_id("turn");
}

// Of candidates with the same text, the first is the one that a user went on with.
std::vector<store::ReplyDigest> digests_of(std::string_view kept_by, const StoredChat& chat,
                                           const GivenReply& reply) {
  std::vector<store::ReplyDigest> digests;
  for (int index = 0; index < std::ssize(reply.candidates); ++index) {
    std::string digest = scoped_digest(
        kept_by, reply_digest(reply.candidates[index], chat.user_id, chat.history.last_message));
    if (std::ranges::contains(digests, digest, &store::ReplyDigest::digest)) continue;
    digests.push_back({std::move(digest), index});
  }
  return digests;
}

// Nobody knows how much of a stopped stream the user saw, so it is no example to train on.
std::optional<store::CompletionTexts> texts_of(const StoredChat& chat, const GivenReply& reply) {
  if (reply.candidates.empty()) return std::nullopt;
  const size_t each = std::min(store::kMaxStoredText, kMaxCandidatesText / reply.candidates.size());
  store::CompletionTexts texts{chat.history.conversation};
  for (const std::string& text : reply.candidates) {
    texts.candidates.push_back(store::stored_part(text, each));
  }
  return texts;
}

bool is_forgotten(store::Sql& sql, const access::Caller& caller, const StoredChat& chat) {
  using enum store::VoterKind;
  return store::was_forgotten_since(sql, chat.user_id, User, chat.began) ||
         (!access::speaks_for_users(caller) &&
          store::was_forgotten_since(sql, caller.owner, Developer, chat.began));
}

// Another owner's reply is not even shown to exist.
Completion own_completion(store::Sql& sql, const access::Caller& caller, std::string_view id) {
  std::optional<Completion> found = store::find_completion(sql, id);
  if (found && (caller.role == access::Role::Admin || found->kept_by == keeper_of(sql, caller))) {
    return *std::move(found);
  }
  fail(ErrorKind::NotFound,
       "no reply of yours is kept under the id '{}'; to have replies kept, send \"store\": true "
       "with each chat or set the server's store_replies",
       excerpt(id));
}

// Returns the chosen one, in the same turn as `reply`.
Completion join_turns(store::Sql& sql, const Completion& reply, Completion chosen) {
  if (chosen.history_digest != reply.history_digest) {
    fail(ErrorKind::Invalid,
         "invalid feedback: chosen_id: {} answers another history or another user than {} does; "
         "give a reply to the same messages",
         chosen.id, reply.id);
  }
  if (chosen.turn_id == reply.turn_id) return chosen;
  if (store::attempts_of(sql, reply.turn_id).size() +
          store::attempts_of(sql, chosen.turn_id).size() >
      kMaxAttempts) {
    fail(ErrorKind::Invalid, "invalid feedback: chosen_id: a choice is among at most {} replies",
         kMaxAttempts);
  }
  store::merge_turns(sql, chosen.turn_id, reply.turn_id);
  chosen.turn_id = reply.turn_id;
  return chosen;
}

// An app may report an edit whenever its editor closes.
bool is_idle_edit(store::Sql& sql, const Completion& reply, const Feedback& feedback) {
  if (feedback.type != FeedbackType::Edit || reply.reactions.edit_index) return false;
  const auto texts = store::find_completion_texts(sql, reply.id);
  const int index = feedback.index.value_or(reply.reactions.chosen_index);
  return texts && trim(texts->candidates.at(index)) == trim(feedback.text);
}

void keep_edit(store::Sql& sql, const Completion& reply, std::string_view text) {
  const auto texts = store::find_completion_texts(sql, reply.id);
  if (!texts) return;
  const std::string digest =
      reply_digest(text, reply.user_id, last_message_of(texts->conversation));
  store::save_edit(sql, reply, text, scoped_digest(reply.kept_by, digest));
}

}  // namespace

void KeptReplies::keep(const access::Caller& caller, const StoredChat& chat,
                       const GivenReply& reply) {
  const bool counts = access::speaks_for_users(caller);
  const auto texts = texts_of(chat, reply);
  database_.transact_in_parallel([&](store::Sql& sql) {
    if (is_forgotten(sql, caller, chat)) return;
    const std::string kept_by =
        counts ? caller.tenant()
               : store::enrol_voter(sql, caller.owner, store::VoterKind::Developer);
    store::lock_completions_of(sql, kept_by);
    if (counts && !chat.user_id.empty()) store::renew_void(sql, chat.user_id);

    const Links links = find_links(sql, kept_by, chat);
    const Completion completion{
        .id = reply.completion_id,
        .created = texts ? clock_.now() : chat.began,  // its retry may have begun
        .kept_by = kept_by,
        .user_id = chat.user_id,
        .model = chat.model,
        .submission_id = reply.submission_id,
        .blend_id = reply.blend_id,
        .conversation_id =
            links.conversation_id.empty() ? random_id("conv") : links.conversation_id,
        .turn_id = mark_earlier_replies(sql, links),
        .history_digest = scoped_digest(kept_by, chat.history.digest),
        .candidates = std::max(static_cast<int>(reply.candidates.size()), 1),
        .counts = counts};
    store::insert_completion(sql, completion, texts, digests_of(kept_by, chat, reply));
    store::limit_completions(sql, kept_by, max_bytes(counts));
  });
}

void KeptReplies::note_unanswered(const access::Caller& caller, const StoredChat& chat) {
  // Requests fail in floods when the server is full, so those that change nothing write nothing.
  const std::string kept_by = keeper_of(database_, caller);
  const Links links = find_links(database_, kept_by, chat);
  const bool is_news = (links.retried && !links.retried->reactions.is_retried) ||
                       (links.continued && !links.continued->completion.reactions.went_on);
  if (!is_news) return;
  database_.transact_in_parallel([&](store::Sql& sql) {
    store::lock_completions_of(sql, kept_by);
    mark_earlier_replies(sql, find_links(sql, kept_by, chat));
  });
}

bool KeptReplies::give_feedback(const access::Caller& caller, const Feedback& feedback) {
  const Completion named = own_completion(database_, caller, feedback.completion_id);
  database_.transact_in_parallel([&](store::Sql& sql) {
    store::lock_completions_of(sql, named.kept_by);
    Completion reply = own_completion(sql, caller, named.id);  // its turn may have changed
    if (!feedback.chosen_id.empty()) {
      reply = join_turns(sql, reply, own_completion(sql, caller, feedback.chosen_id));
    }
    if (feedback.index && (*feedback.index < 0 || *feedback.index >= reply.candidates)) {
      fail(ErrorKind::Invalid, "invalid feedback: index: must be from 0 to {} for {}, not {}",
           reply.candidates - 1, reply.id, *feedback.index);
    }
    if (is_idle_edit(sql, reply, feedback)) return;
    change_turn(sql, reply, [&](std::span<Completion> attempts, size_t place) {
      apply_feedback(attempts, place, feedback.type, feedback.index);
    });
    if (feedback.type != FeedbackType::Edit) return;
    keep_edit(sql, reply, feedback.text);
    store::limit_completions(sql, reply.kept_by, max_bytes(reply.counts));
  });
  return named.counts;
}

uint64_t KeptReplies::max_bytes(bool counts) const {
  return counts ? options_.max_stored_text
                : std::min(kMaxTextOfDeveloper, options_.max_stored_text);
}

}  // namespace paddock::feedback
