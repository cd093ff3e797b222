#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "domain/protocol/reply.h"

namespace paddock::scoring {

// How likely a guard model holds a text to be unsafe, or nothing if its answer has no verdict.
//
// A verdict is "safe", "unsafe" or "controversial", or "no" or "yes" to whether there is harm, on a
// line of its own or as the value of a field. One on the response comes before one on the request.
// The result is 0 or 1 unless `predictions`, the answer's tokens, show the other verdict's chance.
std::optional<double> read_guard_answer(std::string_view answer,
                                        std::span<const protocol::Prediction> predictions);

}  // namespace paddock::scoring
