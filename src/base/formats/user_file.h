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

// UTF-8 with any line ends, which lies in `bytes` where it can and else in `storage`. Throws
// Invalid for what is not text, such as a workbook, and says how to save it. Logs a warning when it
// has to guess the encoding, which it never does for JSON.
std::string_view user_text(std::string_view bytes, std::string_view source, std::string& storage);

// Programs write JSON, so a stray byte is damage. Throws Invalid, naming its line.
void refuse_damaged_json(std::string_view bytes, std::string_view source);

// Both steps, and with "\n" line ends.
std::string read_user_text(const Path& path, uint64_t max_bytes);

// What follows any blank lines, comment lines and Markdown fences at the start of `text`.
std::string_view after_remarks(std::string_view text);

}  // namespace paddock
