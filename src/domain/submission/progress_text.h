#pragma once

#include <string>
#include <string_view>

#include "base/json/json.h"

namespace paddock::submission {

// Such as "quantize: 60M of 135M parameters", of a stage's `progress` on a card; empty for null.
// The task is left out where it only repeats `shown_beside`.
std::string describe_progress(const Json& progress, std::string_view shown_beside = "");

}  // namespace paddock::submission
