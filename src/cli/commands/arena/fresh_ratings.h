#pragma once

#include <string_view>

#include "base/json/json.h"
#include "cli/client/api_client.h"

namespace paddock::cli {

// Gets a route whose reply has a `fit`. A server fits in the background, so this waits a moment for
// a fit that counts the votes just cast, and then settles for the latest.
Json get_fresh_ratings(const ApiClient& api, std::string_view path);

}  // namespace paddock::cli
