#include "server/arena/battles/outcomes.h"

#include <algorithm>
#include <ranges>

#include "base/strings.h"

namespace paddock::arena {
namespace {

using store::Ranking;

constexpr size_t kMaxKeptText = 16'000;    // of a reply or a message
constexpr size_t kMaxKeptPersona = 8'000;  // of its memory, and of its prompt
constexpr size_t kMaxKeptName = 256;
constexpr size_t kMaxKeptMessages = 48'000;  // together
constexpr size_t kBytesAroundMessage = 40;

// Whoever owns a member of a blend has a stake in the blend too.
bool has_share_in(const access::Caller& caller, const RosterEntry& entrant, const Roster& roster) {
  return entrant.record->owner.name == caller.owner ||
         std::ranges::any_of(roster.workers_of(entrant), [&](const submission::Record* member) {
           return member->owner.name == caller.owner;
         });
}

store::BattleRow row_between(const BattleRequest& request, const Roster& roster,
                             const RosterEntry& a, const RosterEntry& b) {
  store::BattleRow row{.judge = request.judge, .model_a = a.id(), .model_b = b.id()};
  const access::Caller& caller = request.caller;
  if (!request.models.empty()) {
    row.ranking = Ranking::ModelsChosen;
  } else if (is_submitter(caller, roster)) {
    const bool takes_sides = has_share_in(caller, a, roster) != has_share_in(caller, b, roster);
    row.ranking = takes_sides ? Ranking::OwnModel : Ranking::BySubmitter;
  }
  return row;
}

// The texts are stored as JSON, which escapes some bytes.
size_t stored_size(char byte) {
  if (std::string_view("\"\\\n\r\t").contains(byte)) return 2;
  return static_cast<unsigned char>(byte) < ' ' ? 6 : 1;
}

struct Prefix {
  size_t length = 0;
  size_t stored_bytes = 0;
};

Prefix prefix_within(std::string_view text, size_t max_stored_bytes) {
  Prefix prefix;
  for (const char byte : text) {
    if (prefix.stored_bytes + stored_size(byte) > max_stored_bytes) break;
    prefix.stored_bytes += stored_size(byte);
    ++prefix.length;
  }
  return prefix;
}

std::string kept_part(const std::string& text, size_t max_bytes) {
  const size_t length = prefix_within(text, max_bytes).length;
  return length == text.size() ? text : excerpt(text, length);
}

}  // namespace

bool is_submitter(const access::Caller& caller, const Roster& roster) {
  return caller.role == access::Role::Developer &&
         std::ranges::any_of(roster.entries, [&](const RosterEntry& entry) {
           return entry.record->owner.name == caller.owner;
         });
}

store::BattleRow battle_row(const BattleRequest& request, const Roster& roster,
                            const ReplyPair& reply_pair, const ReplyPair::Sides& sides) {
  const auto& [a, b] = sides;
  store::BattleRow row = row_between(request, roster, *a.entrant, *b.entrant);
  row.length_a = std::ssize(a.reply);
  row.length_b = std::ssize(b.reply);
  if ((a.was_down || b.was_down) && row.ranking != Ranking::OwnModel && request.models.empty()) {
    row.ranking = Ranking::AfterOutage;
  }
  for (const Forfeit& forfeit : reply_pair.forfeits()) {
    const bool is_shown = std::ranges::contains(sides, forfeit.loser, &Side::entrant);
    if (is_shown && request.models.empty()) row.ranking = Ranking::Forfeited;
  }
  return row;
}

// Both lengths stay 0, so that length control does not explain the loss away.
std::vector<store::BattleRow> forfeit_rows(const BattleRequest& request, const Roster& roster,
                                           const ReplyPair& reply_pair) {
  std::vector<store::BattleRow> rows;
  if (!request.models.empty()) return rows;
  for (const Forfeit& forfeit : reply_pair.forfeits()) {
    rows.push_back(row_between(request, roster, *forfeit.winner, *forfeit.loser));
    rows.back().is_forfeit = true;
  }
  return rows;
}

store::BattleTexts texts_to_keep(const chat::Conversation& conversation,
                                 const ReplyPair::Sides& sides) {
  chat::Conversation kept{.memory = kept_part(conversation.memory, kMaxKeptPersona),
                          .prompt = kept_part(conversation.prompt, kMaxKeptPersona),
                          .bot_name = kept_part(conversation.bot_name, kMaxKeptName),
                          .user_name = kept_part(conversation.user_name, kMaxKeptName)};
  const auto cut = [](const chat::Message& message) {
    return chat::Message{message.role, kept_part(message.text, kMaxKeptText)};
  };
  // A system message at the start is the persona of an OpenAI chat, so it stays.
  std::span<const chat::Message> messages = conversation.messages;
  if (!messages.empty() && messages.front().role == chat::Role::System) {
    kept.messages.push_back(cut(messages.front()));
    messages = messages.subspan(1);
  }
  size_t bytes = kept.messages.empty()
                     ? 0
                     : prefix_within(kept.messages.front().text, kMaxKeptText).stored_bytes;
  size_t count = 0;
  for (const chat::Message& message : messages | std::views::reverse) {
    bytes += prefix_within(message.text, kMaxKeptText).stored_bytes + kBytesAroundMessage;
    if (bytes > kMaxKeptMessages) break;
    ++count;
  }
  kept.messages.append_range(messages.last(count) | std::views::transform(cut));
  return {std::move(kept), kept_part(sides[0].written, kMaxKeptText),
          kept_part(sides[1].written, kMaxKeptText)};
}

}  // namespace paddock::arena
