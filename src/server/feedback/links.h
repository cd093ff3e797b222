#pragma once

#include <optional>
#include <string>

#include "server/feedback/history.h"
#include "server/store/feedback/completions.h"

// Finds what a request says about the replies that were kept before it. It only reads.
namespace paddock::feedback {

// A chat whose reply is to be kept.
struct StoredChat {
  std::string user_id;  // may be empty
  std::string model;    // as it was asked for
  History history;
  Time began;
  bool is_resend = false;  // the client says that it repeats a request that failed
};

struct Links {
  std::optional<store::Completion> retried;
  std::optional<store::ReplyMatch> continued;
  std::string conversation_id;  // empty for a new one
};

Links find_links(store::Sql& sql, std::string_view kept_by, const StoredChat& chat);

}  // namespace paddock::feedback
