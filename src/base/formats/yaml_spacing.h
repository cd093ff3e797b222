#pragma once

#include <string>
#include <string_view>

namespace paddock {

// YAML with plain spaces where an editor or a web page put others: for the tabs of a text that is
// indented with tabs alone, and for no-break spaces in an indentation or after a key. Values, the
// lines of a block of text among them, stay as they are.
std::string with_plain_spacing(std::string_view yaml);

}  // namespace paddock
