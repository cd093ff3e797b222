#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/platform/settings/settings.h"

namespace paddock::platform {

struct SettingValue {
  std::vector<std::string> items;  // one, unless the setting is a list
  Path folder;                     // where a relative path starts
};

// One row gives a setting its key in the file, its flag, its variable and its line in --help.
struct Setting {
  std::string_view name;  // "idle_timeout"
  std::string_view value_name;
  std::string_view help;
  std::function<void(Settings&, const SettingValue&)> apply;  // throws what is wrong with the value
  bool is_list = false;

  std::string flag() const;      // "--idle-timeout"
  std::string variable() const;  // "PADDOCK_IDLE_TIMEOUT"
};

// Defined in the file of its name.
std::vector<Setting> arena_settings();

std::span<const Setting> setting_table();

std::vector<Setting> storage_settings();
std::vector<Setting> cluster_settings();

// Once all are read: notes what the kserve deployer lacks, and lifts the limits of one machine.
void fit_to_cluster(Settings& settings, Problems& problems);

// Those of the safety and profile stages, and the faults that show only once all are read.
std::vector<Setting> measuring_settings();
void check_measuring(const Settings& settings, Problems& problems);

}  // namespace paddock::platform
