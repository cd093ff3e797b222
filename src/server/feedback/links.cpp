#include "server/feedback/links.h"

#include <algorithm>

#include "server/feedback/attempts.h"

namespace paddock::feedback {
namespace {

using Matches = std::vector<store::ReplyMatch>;

constexpr int kMaxMatches = 16;
constexpr int kMaxRawPromptsRead = 8;

// A raw prompt has no messages to look up, so it is compared with the user's last few.
Matches raw_matches(store::Sql& sql, std::string_view kept_by, const StoredChat& chat,
                    std::string_view history_digest) {
  const std::string& prompt = chat.history.conversation.messages.back().text;
  for (Completion& earlier :
       store::completions_of_user(sql, kept_by, chat.user_id, kMaxRawPromptsRead)) {
    if (earlier.history_digest == history_digest) continue;
    const auto texts = store::find_completion_texts(sql, earlier.id);
    if (!texts || texts->conversation.messages.size() != 1) continue;
    const std::string& earlier_prompt = texts->conversation.messages.back().text;
    if (const auto index = candidate_continued(prompt, earlier_prompt, texts->candidates)) {
      return {{std::move(earlier), *index}};
    }
  }
  return {};
}

// A character that repeats itself may have answered this very history with the same words.
Matches matches_of(store::Sql& sql, std::string_view kept_by, std::string_view digest,
                   std::string_view history_digest) {
  Matches matches = store::replies_with_digest(sql, scoped_digest(kept_by, digest), kMaxMatches);
  std::erase_if(matches, [&](const store::ReplyMatch& match) {
    return match.completion.history_digest == history_digest;
  });
  return matches;
}

bool are_of_one_conversation(const Matches& matches) {
  return !matches.empty() && std::ranges::all_of(matches, [&](const store::ReplyMatch& match) {
    return match.completion.conversation_id == matches.front().completion.conversation_id;
  });
}

// Of several strangers who got the same reply, each who goes on accounts for one.
const store::ReplyMatch& likeliest(const Matches& matches, const StoredChat& chat) {
  if (!chat.user_id.empty() || are_of_one_conversation(matches)) return matches.front();
  const auto waiting = std::ranges::find_if(matches, [&](const store::ReplyMatch& match) {
    return !match.completion.reactions.went_on &&
           chat.began - match.completion.created <= kRetryWindow;
  });
  return waiting == matches.end() ? matches.front() : *waiting;
}

std::optional<Completion> retried_by(store::Sql& sql, const StoredChat& chat,
                                     std::string_view history_digest, bool is_same_person) {
  // A reply that was not whole when this request began cannot have been turned down.
  auto earlier = store::last_attempt(sql, history_digest, chat.model, chat.began);
  if (!earlier) return std::nullopt;
  const std::vector<Completion> attempts = store::attempts_of(sql, earlier->turn_id);
  const auto found = std::ranges::find(attempts, earlier->id, &Completion::id);
  if (found == attempts.end()) return std::nullopt;
  const Repeat repeat{chat.began, is_same_person, chat.is_resend};
  if (!is_retry(attempts, found - attempts.begin(), repeat)) return std::nullopt;
  return earlier;
}

}  // namespace

Links find_links(store::Sql& sql, std::string_view kept_by, const StoredChat& chat) {
  const std::string history_digest = scoped_digest(kept_by, chat.history.digest);
  const std::vector<std::string>& replies = chat.history.earlier_replies;
  Matches matches;
  if (chat.history.is_raw) {
    matches = raw_matches(sql, kept_by, chat, history_digest);
  } else if (!replies.empty()) {
    matches = matches_of(sql, kept_by, replies.front(), history_digest);
  }

  // Only one person can hold a reply that was given in one conversation alone.
  const bool is_same_person = !chat.user_id.empty() || are_of_one_conversation(matches);
  Links links{.retried = retried_by(sql, chat, history_digest, is_same_person)};
  if (links.retried) {
    links.conversation_id = links.retried->conversation_id;
  } else if (!matches.empty()) {
    links.continued = likeliest(matches, chat);
    links.conversation_id = links.continued->completion.conversation_id;
  }
  for (size_t back = 1; back < replies.size() && links.conversation_id.empty(); ++back) {
    matches = matches_of(sql, kept_by, replies[back], history_digest);
    if (!matches.empty()) links.conversation_id = matches.front().completion.conversation_id;
  }
  return links;
}

}  // namespace paddock::feedback
