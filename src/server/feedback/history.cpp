#include "server/feedback/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/crypto/hash.h"
#include "base/encoding/utf8.h"
#include "base/strings.h"
#include "server/store/stored_text.h"

namespace paddock::feedback {
namespace {

constexpr size_t kDigestLetters = 32;

// A chat keeps its conversation id across this many replies, less one, that were not kept.
constexpr size_t kMaxEarlierReplies = 3;

// Each part goes in with its length, so that no two lists of parts give the same bytes.
class Digest {
 public:
  Digest& add(std::string_view part) {
    hasher_.update(fmt::format("{}:", part.size()));
    hasher_.update(part);
    return *this;
  }

  std::string finish() { return hasher_.finish().substr(0, kDigestLetters); }

 private:
  Hasher hasher_;
};

// Apps put notes for the model between messages, and move them from turn to turn. Only the start
// is read, since only that is sure to be stored.
std::string last_message_in(std::span<const chat::Message> messages) {
  constexpr size_t kStart = 2000;
  for (const chat::Message& message : messages | std::views::reverse) {
    if (message.role == chat::Role::System) continue;
    return Digest().add(trim(message.text).substr(0, kStart)).finish();
  }
  return "";
}

std::string_view last_bytes(std::string_view text, size_t count) {
  return text.substr(text.size() - std::min(text.size(), count));
}

// One candidate may be the start of another.
std::optional<int> longest_start_of(std::string_view rest,
                                    std::span<const std::string> candidates) {
  std::optional<int> longest;
  size_t length = 0;
  for (int index = 0; index < std::ssize(candidates); ++index) {
    const std::string_view text = trim(candidates[index]);
    if (text.size() <= length || !rest.starts_with(text)) continue;
    longest = index;
    length = text.size();
  }
  return longest;
}

}  // namespace

History history_of(const chat::Conversation& conversation, std::string_view user_id) {
  Digest whole;
  whole.add(user_id).add(trim(conversation.memory)).add(trim(conversation.prompt));
  whole.add(conversation.bot_name).add(conversation.user_name);
  const std::span<const chat::Message> messages = conversation.messages;
  for (const auto& [role, text, name] : messages) {
    whole.add(fmt::format("{}{}", to_string(role), name)).add(trim(text));
  }

  History history{.conversation = store::stored_part(conversation),
                  .digest = whole.finish(),
                  .last_message = last_message_in(messages)};
  for (size_t place = messages.size(); place-- > 0;) {
    if (messages[place].role != chat::Role::Assistant) continue;
    history.earlier_replies.push_back(
        reply_digest(messages[place].text, user_id, last_message_in(messages.first(place))));
    if (history.earlier_replies.size() == kMaxEarlierReplies) break;
  }
  return history;
}

History history_of_raw(std::string_view prompt, std::string_view user_id) {
  const std::string end = to_valid_utf8(last_bytes(prompt, store::kMaxStoredText));
  History history{.conversation = {.messages = {{chat::Role::User, end}}},
                  .is_raw = true,
                  .digest = Digest().add(user_id).add(trim(prompt)).finish()};
  history.last_message = last_message_of(history.conversation);
  return history;
}

std::string reply_digest(std::string_view text, std::string_view user_id,
                         std::string_view last_message) {
  return Digest().add(user_id).add(user_id.empty() ? last_message : "").add(trim(text)).finish();
}

std::string last_message_of(const chat::Conversation& conversation) {
  return last_message_in(conversation.messages);
}

std::string scoped_digest(std::string_view kept_by, std::string_view digest) {
  return Digest().add(kept_by).add(digest).finish();
}

std::optional<int> candidate_continued(std::string_view prompt, std::string_view earlier_prompt,
                                       std::span<const std::string> candidates) {
  constexpr size_t kOverlap = 64;
  constexpr int kMaxPlaces = 4;
  const std::string_view end = last_bytes(trim(earlier_prompt), kOverlap);
  // A long template puts the same end before every reply, and last of all before the next.
  std::string_view before = prompt;
  for (int place = 0; place < kMaxPlaces && !end.empty(); ++place) {
    const size_t found = before.rfind(end);
    if (found == std::string_view::npos) break;
    const std::string_view rest = trim(prompt.substr(found + end.size()));
    if (const auto index = longest_start_of(rest, candidates)) return index;
    before = prompt.substr(0, found);
  }
  return std::nullopt;
}

}  // namespace paddock::feedback
