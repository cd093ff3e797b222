#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/os/files.h"

namespace paddock {

inline constexpr std::string_view kByteOrderMark = "\uFEFF";

// UTF-8 with "\n" line ends and no byte-order mark. The bytes are in the encoding that their mark
// names. Without one they are UTF-8 if they can be, and else Windows-1252.
std::string decode_text(std::string_view bytes);

// Whether the bytes start with the mark of UTF-16 or UTF-32.
bool is_wide_text(std::string_view bytes);

// For a file that a program wrote. Throws Invalid, naming the file, unless it is valid UTF-8 with
// no NUL. Gives what decode_text does.
std::string read_text_file(const Path& path, uint64_t max_bytes = uint64_t{256} << 20U);

// For a file in an artifact, which release 0.1.0 stored unchecked. It may be UTF-16, and a stray
// byte is read as Windows-1252 with no change to the text around it.
std::string read_stored_text(const Path& path, uint64_t max_bytes = uint64_t{256} << 20U);

// How many of the bytes are UTF-8 before the first that is not.
size_t utf8_prefix_length(std::string_view bytes);

}  // namespace paddock
