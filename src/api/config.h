#pragma once

#include <map>
#include <optional>
#include <string>

#include "api/settings.h"

namespace paddock::api {

// Where an operator's settings come from. A flag beats a variable, which beats the file.
struct ConfigSources {
  std::optional<Path> file;                                 // YAML or JSON
  std::map<std::string, std::optional<std::string>> flags;  // by the setting's name
};

// `chosen`, else PADDOCK_CONFIG, else config.yaml in the data folder if there is one.
std::optional<Path> find_config_file(const std::optional<Path>& chosen, const Path& data_folder);

// Throws one Invalid error that lists every unknown key and bad value, each with where it is.
Settings read_settings(const ConfigSources& sources);

}  // namespace paddock::api
