#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/os/files.h"
#include "storage/hub/fetch_policy.h"

namespace paddock::hub {

struct Settings {
  std::string endpoint = "https://huggingface.co";
  Path cache;         // laid out as huggingface_hub lays it out, and shared with it
  std::string token;  // sent to the endpoint's own host alone
  bool offline = false;
  FetchPolicy policy;

  std::chrono::milliseconds silence_limit = std::chrono::seconds(30);
  int attempts = 6;  // in a row without progress

  // Waits before another attempt, in place of sleeping.
  std::function<void(std::chrono::milliseconds)> wait;

  // The folder of a kept copy of a commit, if any. It stands in for what the hub no longer has.
  std::function<std::optional<Path>(const std::string& commit)> find_copy;

  // From HF_ENDPOINT, HF_HUB_CACHE, HF_HOME, HF_HUB_OFFLINE, HF_HUB_DOWNLOAD_TIMEOUT, HF_TOKEN,
  // the token file and the policy's variable.
  static Settings from_environment();
};

// Its `cache` alone, which reads no token.
Path cache_from_environment();

}  // namespace paddock::hub
