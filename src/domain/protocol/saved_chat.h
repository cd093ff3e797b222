#pragma once

#include <optional>
#include <string_view>

#include "base/formats/table_reader.h"
#include "base/json/json.h"

// Chats as users' files hold them, which is more loosely than a request does.
namespace paddock::protocol {

// A chat body as read_conversation wants it, whatever the case of its keys and roles, and of a
// sender that is the bot. Throws Invalid, naming `source`, for a key in two spellings.
Json tidy_chat(Json body, std::string_view source);

// The list in a cell, which a spreadsheet's may spell as JSON or as Python prints it. Nothing for a
// text. Refuses the row for an object, and for a list of messages that did not survive its saving.
std::optional<Json> list_in(const TableRow& row, size_t column);

}  // namespace paddock::protocol
