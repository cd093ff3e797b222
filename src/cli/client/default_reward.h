#pragma once

#include "base/os/files.h"
#include "cli/client/api_client.h"

namespace paddock::cli {

inline constexpr std::string_view kRewardRoute = "/reward_model";

// Uploads the head in a folder and makes it the server's default reward model. Returns what
// GET /reward_model then gives.
Json make_default_reward(const ApiClient& api, const Path& folder, Console& console);

}  // namespace paddock::cli
