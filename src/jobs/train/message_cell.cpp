#include "jobs/train/message_cell.h"

#include <nlohmann/json.hpp>

#include "domain/protocol/openai/chat_fields.h"
#include "domain/protocol/saved_chat.h"

namespace paddock::train {

std::optional<std::vector<chat::Message>> messages_in(const TableRow& row, size_t column,
                                                      Entries entries) {
  const std::optional<Json> list = protocol::list_in(row, column);
  if (!list) return std::nullopt;
  Json body{{"messages", Json::array()}};
  bool is_users = entries == Entries::TextsFromUser || list->size() % 2 == 1;
  for (const Json& entry : *list) {
    const bool is_text = entry.is_string() && entries != Entries::Messages;
    body["messages"].push_back(
        is_text ? Json{{"role", is_users ? "user" : "assistant"}, {"content", entry}} : entry);
    is_users = !is_users;
  }
  body = protocol::tidy_chat(std::move(body), row.place());
  Problems problems;
  FieldReader fields(body, problems);
  std::vector<chat::Message> messages = protocol::read_conversation(fields).messages;
  const bool has_roles =
      !list->empty() && list->front().is_object() && list->front().contains("role");
  if (row.cells[column].kind == TableCell::Kind::Text && !has_roles &&
      (messages.empty() || !problems.empty())) {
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
