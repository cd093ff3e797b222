#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paddock::chat {

using Words = std::vector<std::string>;

// As ICU finds them in any script, without case or punctuation. Reward heads were fitted on these.
Words words_of(std::string_view text);

}  // namespace paddock::chat
