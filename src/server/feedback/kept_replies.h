#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/access/caller.h"
#include "server/feedback/attempts.h"
#include "server/feedback/links.h"
#include "server/feedback/options.h"

namespace paddock::feedback {

// What a client was given.
struct GivenReply {
  std::string completion_id;
  std::string submission_id;
  std::string blend_id;                 // empty unless a blend drew that submission
  std::vector<std::string> candidates;  // none if the client stopped the stream part-way
};

// What an app reports of a kept reply.
struct Feedback {
  std::string completion_id;
  FeedbackType type = FeedbackType::ThumbsUp;
  std::string text;          // of an edit
  std::optional<int> index;  // of a candidate
  std::string chosen_id;     // of a choice: the reply that was preferred, if that is another
};

// Keeps replies and records what users do about them. Only an app's or an admin's replies count in
// rates and exports, since a developer has a stake in both. Any thread of any server may call; one
// owner's calls take turns in the database.
class KeptReplies {
 public:
  KeptReplies(store::Database& database, const Clock& clock, const Options& options)
      : database_(database), clock_(clock), options_(options) {}

  // Also marks the earlier reply that the chat retries or continues. Keeps nothing for a user who
  // has been forgotten since the chat began.
  void keep(const access::Caller& caller, const StoredChat& chat, const GivenReply& reply);

  // Does only that, for a chat that got no reply, so that failing hides no retry.
  void note_unanswered(const access::Caller& caller, const StoredChat& chat);

  // Returns whether the reply counts. Throws NotFound unless the reply is kept and the caller is
  // its owner or an admin, and Invalid for an index or a chosen_id that does not fit it.
  bool give_feedback(const access::Caller& caller, const Feedback& feedback);

 private:
  uint64_t max_bytes(bool counts) const;

  store::Database& database_;
  const Clock& clock_;
  const Options options_;
};

}  // namespace paddock::feedback
