#include "storage/hub/settings.h"

#include <algorithm>
#include <optional>

#include "base/encoding/text_file.h"
#include "base/os/machine.h"
#include "base/strings.h"

namespace paddock::hub {
namespace {

std::optional<Path> path_variable(const char* name) {
  const std::optional<std::string> value = environment_variable(name);
  if (!value) return std::nullopt;
  const std::optional<std::string> home = environment_variable("HOME");
  return std::filesystem::absolute(value->starts_with("~/") && home ? *home + value->substr(1)
                                                                    : *value);
}

bool switch_variable(const char* name) {
  const std::string value = to_lower(environment_variable(name).value_or(""));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

Path hub_home() {
  if (const auto home = path_variable("HF_HOME")) return *home;
  if (const auto cache = path_variable("XDG_CACHE_HOME")) return *cache / "huggingface";
  return path_variable("HOME").value_or(std::filesystem::temp_directory_path()) /
         ".cache/huggingface";
}

std::string find_token(const Path& home) {
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = environment_variable(name)) return std::string(trim(*token));
  }
  const Path file = path_variable("HF_TOKEN_PATH").value_or(home / "token");
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(file, unreadable)) return "";
  return std::string(trim(read_text_file(file)));
}

}  // namespace

Path cache_from_environment() {
  return path_variable("HF_HUB_CACHE")
      .value_or(path_variable("HUGGINGFACE_HUB_CACHE").value_or(hub_home() / "hub"));
}

Settings Settings::from_environment() {
  Settings settings;
  settings.endpoint = environment_variable("HF_ENDPOINT").value_or(settings.endpoint);
  settings.cache = cache_from_environment();
  settings.token = find_token(hub_home());
  settings.policy = FetchPolicy::from_environment();
  settings.offline = switch_variable("HF_HUB_OFFLINE");
  if (const auto seconds =
          parse_integer(environment_variable("HF_HUB_DOWNLOAD_TIMEOUT").value_or(""))) {
    settings.silence_limit = std::chrono::seconds(std::clamp<int64_t>(*seconds, 1, 86400));
  }
  return settings;
}

}  // namespace paddock::hub
