#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/files.h"

namespace paddock {

// UTF-8 with "\n" line ends, from text however an editor saved it: with or without a byte-order
// mark, as UTF-8, UTF-16, UTF-32 or Windows-1252, with CRLF or CR.
std::string decode_text(std::string_view bytes);

// Whether the bytes are UTF-16 or UTF-32.
bool is_wide_text(std::string_view bytes);

// The bytes themselves, less any byte-order mark, if they are UTF-8. Line ends stay as they are.
std::optional<std::string_view> as_utf8(std::string_view bytes);

// For a file that a program wrote, where a byte that is out of place is damage and no encoding is
// guessed. Throws Invalid, naming the file, unless it is valid UTF-8, or valid UTF-16 or UTF-32
// with its byte-order mark. Gives what decode_text does.
std::string read_text_file(const Path& path, uint64_t max_bytes = uint64_t{256} << 20U);

// For a file in an artifact, which was checked as far as its release did when it was stored. A
// stray byte is read as Windows-1252, and nothing around it changes.
std::string read_stored_text(const Path& path, uint64_t max_bytes = uint64_t{256} << 20U);

// How many of the bytes are UTF-8 before the first that is not.
size_t utf8_prefix_length(std::string_view bytes);

}  // namespace paddock
