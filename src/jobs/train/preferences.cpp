#include "jobs/train/preferences.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "jobs/train/message_cell.h"
#include "model/scoring/feature_reader.h"

namespace paddock::train {
namespace {

using Messages = std::vector<chat::Message>;

enum Column : size_t { Prompt, Chosen, Rejected };

struct Side {
  Messages before;
  std::string reply;
};

Side read_side(const TableRow& row, Column column) {
  const std::string_view name = column == Chosen ? "chosen" : "rejected";
  if (!row.has(column)) row.refuse(fmt::format("`{}` is missing", name));
  std::optional<Messages> messages = messages_in(row, column);
  const bool is_json = row.cells[column].kind == TableCell::Kind::Json;
  if (messages && !messages->empty() && messages->back().role == chat::Role::Assistant) {
    return {{messages->begin(), messages->end() - 1}, messages->back().text};
  }
  if (messages && is_json) {
    row.refuse(fmt::format("`{}` must end with the assistant's reply", name));
  }
  return {.reply = std::string(row[column])};
}

// Moves the words that both texts begin with out of them.
std::string take_common_start(std::string& one, std::string& other) {
  const size_t common = std::ranges::mismatch(one, other).in1 - one.begin();
  const size_t space = std::string_view(one).substr(0, common).find_last_of(" \n");
  std::string start = one.substr(0, space == std::string::npos ? 0 : space);
  one.erase(0, start.size());
  other.erase(0, start.size());
  return start;
}

std::string opening_of(const Messages& messages) {
  std::string opening;
  for (const chat::Message& message : messages) {
    opening += message.text;
    if (message.role == chat::Role::User) break;
  }
  return opening;
}

Preference read_preference(const TableRow& row) {
  Side chosen = read_side(row, Chosen);
  Side rejected = read_side(row, Rejected);
  if (chosen.before != rejected.before) {
    row.refuse("`chosen` and `rejected` must differ only in their last message");
  }
  chat::Conversation conversation{.messages = messages_in(row, Prompt).value_or(Messages())};
  conversation.messages.append_range(chosen.before);
  if (conversation.messages.empty()) {
    conversation.messages.push_back(
        {.text = row.has(Prompt) ? std::string(row[Prompt])
                                 : take_common_start(chosen.reply, rejected.reply)});
  }
  const std::string opening = opening_of(conversation.messages);
  return {.message = std::string(trim(scoring::last_message(conversation))),
          .chosen = std::string(trim(chosen.reply)),
          .rejected = std::string(trim(rejected.reply)),
          .origin = read_origin(row, trim(opening).empty() ? chosen.reply : opening)};
}

}  // namespace

std::vector<Preference> read_preferences(const Path& path) {
  const std::array columns{TableColumn{{"prompt"}, false}, TableColumn{{"chosen"}},
                           TableColumn{{"rejected"}}, conversation_column(), split_column()};
  std::vector<Preference> preferences;
  read_table_file(path, columns,
                  [&](const TableRow& row) { preferences.push_back(read_preference(row)); });
  return preferences;
}

}  // namespace paddock::train
