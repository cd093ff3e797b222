#pragma once

#include <string_view>

namespace paddock::chat {

// Whether it says nothing: it has no visible letter, digit or emoji.
bool is_blank(std::string_view text);

}  // namespace paddock::chat
