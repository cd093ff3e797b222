#pragma once

#include <string_view>

namespace paddock::chat {

// Whether a reader would see nothing: it has only spaces, controls and invisible characters.
bool is_blank(std::string_view text);

}  // namespace paddock::chat
