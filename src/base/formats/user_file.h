#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/os/files.h"

// The first step in reading any file that a user hands over: from its bytes to its text. The next
// is read_table for rows, or parse_document for fields.
namespace paddock {

// For messages. The path "-" is standard input.
std::string name_of_input(const Path& path);

// The bytes of a file, of a pipe or, for "-", of standard input.
std::string read_input(const Path& path, uint64_t max_bytes);

// UTF-8 with "\n" line ends, which lies in `bytes` where it can and else in `storage`. Throws
// Invalid for what is not text, such as a workbook, or is in a code page other than Windows-1252,
// and says how to save it. Windows-1252 gets a warning, and is refused for JSON.
std::string_view user_text(std::string_view bytes, std::string_view source, std::string& storage);

// Programs write JSON, so a stray byte is damage. Throws Invalid, naming its line.
void refuse_damaged_json(std::string_view bytes, std::string_view source);

// Both read_input and user_text.
std::string read_user_text(const Path& path, uint64_t max_bytes);

// The number of the line that holds this offset, from 1.
size_t line_at(std::string_view text, size_t offset);

// What follows any blank lines, comments and Markdown fences at the start of `text`.
std::string_view after_remarks(std::string_view text);

// What follows the opening brackets of `text`; empty if it starts with none. A double quote there
// marks JSON, and a single one Python.
std::string_view inside_brackets(std::string_view text);

}  // namespace paddock
