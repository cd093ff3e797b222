#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/json/json.h"
#include "server/platform/settings/settings.h"

namespace paddock::platform {

// Where an operator's settings come from. A flag beats a variable, which beats the file.
struct ConfigSources {
  std::optional<Path> file;                                 // YAML or JSON
  std::map<std::string, std::optional<std::string>> flags;  // by the setting's name
};

Path usual_config_file(const Path& data_folder);

// `chosen`, else PADDOCK_CONFIG, else config.yaml in the data folder if there is one.
std::optional<Path> find_config_file(const std::optional<Path>& chosen, const Path& data_folder);

// An object of texts and lists, not yet checked as settings. Throws NewerFormat for a `version`
// past this release's; a file without one is of version 1.
Json read_config_file(const Path& path);

// Throws one Invalid error that lists every unknown key and bad value, each with where it is.
Settings read_settings(const ConfigSources& sources);

}  // namespace paddock::platform
