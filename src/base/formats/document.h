#pragma once

#include <cstdint>
#include <string_view>

#include "base/formats/yaml.h"
#include "base/json/json.h"
#include "base/os/files.h"

// Reads a user's file of fields, such as a submission or the config, however it was typed: YAML,
// JSON or a Python dict. The content tells which, not the file's name.
namespace paddock {

// `text` is as read_user_text gives it. An empty document is null, and a list of one object is that
// object. `is_text` is asked with a key as field_name spells it; the keys themselves stay as they
// are. Throws Invalid, naming `source` and the line.
Json parse_document(std::string_view text, std::string_view source, const IsText& is_text);

// "-" is standard input.
Json read_document(const Path& path, uint64_t max_bytes, const IsText& is_text);

// What is inside a Markdown code block, with its lines where they were. Other text stays whole.
std::string_view without_fence(std::string_view text);

}  // namespace paddock
