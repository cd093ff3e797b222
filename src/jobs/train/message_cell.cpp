#include "jobs/train/message_cell.h"

#include <nlohmann/json.hpp>

#include "domain/protocol/openai/chat_fields.h"
#include "domain/protocol/saved_chat.h"

namespace paddock::train {
namespace {

Json as_message(const Json& entry, Entries entries) {
  if (entry.is_string() && entries == Entries::MessagesOrTexts) {
    return {{"role", "user"}, {"content", entry}};
  }
  return entry;
}

}  // namespace

std::optional<std::vector<chat::Message>> messages_in(const TableRow& row, size_t column,
                                                      Entries entries) {
  const std::optional<Json> list = protocol::list_in(row, column);
  if (!list) return std::nullopt;
  Json body{{"messages", Json::array()}};
  for (const Json& entry : *list) body["messages"].push_back(as_message(entry, entries));
  body = protocol::tidy_chat(std::move(body), row.place());
  Problems problems;
  FieldReader fields(body, problems);
  std::vector<chat::Message> messages = protocol::read_conversation(fields).messages;
  if (row.cells[column].kind == TableCell::Kind::Text && (messages.empty() || !problems.empty())) {
    return std::nullopt;  // a text that happens to be a list
  }
  try {
    problems.raise("messages");
  } catch (const Error& error) {
    row.refuse(error.what());
  }
  return messages;
}

}  // namespace paddock::train
