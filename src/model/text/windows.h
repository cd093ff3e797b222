#pragma once

#include <string_view>
#include <vector>

#include "model/text/prompt/truncation.h"

namespace paddock::text {

// Pieces of at most `max_tokens` that together cover the text. Each overlaps the one before by
// about a quarter, and begins and ends between words where it can. A blank text has none.
std::vector<std::string_view> split_into_windows(std::string_view text, size_t max_tokens,
                                                 const CountText& count);

}  // namespace paddock::text
