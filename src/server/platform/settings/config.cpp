#include "server/platform/settings/config.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/format_version.h"
#include "base/formats/document.h"
#include "base/formats/loose_json.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "server/platform/settings/setting_table.h"
#include "server/store/postgres/postgres_url.h"

namespace paddock::platform {
namespace {

constexpr uint64_t kMaxFile = uint64_t{1} << 20U;

constexpr int kConfigVersion = 1;
constexpr std::string_view kVersionKey = "version";

// First of all, as a later version's settings would only look like mistakes.
void check_config_version(const Json& file, const Path& path) {
  const auto given = file.find(kVersionKey);
  if (given == file.end() || given->is_null()) return;
  const auto version = given->is_string() ? parse_integer(given->get<std::string>()) : std::nullopt;
  if (!version || *version < 1) {
    fail(ErrorKind::Invalid, "version in {} is that of the file's format; write 'version: {}'",
         path.string(), kConfigVersion);
  }
  require_known_format(path.string(), *version, kConfigVersion,
                       fmt::format("rewrite the file for version {}", kConfigVersion));
}

class Reader {
 public:
  void read_file(const Path& path) {
    const Json file = read_config_file(path);
    std::vector<std::string> names{std::string(kVersionKey)};
    for (const Setting& setting : setting_table()) names.emplace_back(setting.name);
    for (const auto& [name, value] : file.items()) {
      if (name == kVersionKey) continue;
      const std::string place = fmt::format("{} in {}", excerpt(name), path.string());
      const auto setting = std::ranges::find(setting_table(), name, &Setting::name);
      if (setting == setting_table().end()) {
        problems_.add(place, "is not a setting" + did_you_mean(name, names));
      } else if (!value.is_null()) {
        read_value(*setting, value, std::filesystem::absolute(path).parent_path(), place);
      }
    }
  }

  void read_text(const Setting& setting, std::string_view text, std::string_view place) {
    read_value(setting, text, std::filesystem::current_path(), place);
  }

  Settings finish() {
    if (settings_.tls_certificate.empty() != settings_.tls_key.empty()) {
      problems_.add("tls_certificate and tls_key", "give both or neither");
    }
    fit_to_cluster(settings_, problems_);
    check_measuring(settings_, problems_);
    problems_.raise("configuration");
    return settings_;
  }

 private:
  void read_value(const Setting& setting, const Json& value, const Path& folder,
                  std::string_view place) {
    SettingValue given{.folder = folder};
    if (value.is_string() && setting.is_list) {
      for (const std::string_view item : split(value.get_ref<const std::string&>(), ',')) {
        if (!trim(item).empty()) given.items.emplace_back(trim(item));
      }
    } else if (value.is_string()) {
      given.items.emplace_back(trim(value.get_ref<const std::string&>()));
    } else if (setting.is_list && value.is_array() &&
               std::ranges::all_of(value, &Json::is_string)) {
      given.items = value.get<std::vector<std::string>>();
    } else {
      return problems_.add(place,
                           setting.is_list ? "must be a list of texts" : "must be one value");
    }
    try {
      setting.apply(settings_, given);
    } catch (const Error& error) {
      problems_.add(place, error.what());
    }
  }

  Settings settings_;
  Problems problems_;
};

}  // namespace

Path usual_config_file(const Path& data_folder) { return data_folder / "config.yaml"; }

std::optional<Path> find_config_file(const std::optional<Path>& chosen, const Path& data_folder) {
  if (chosen) return chosen;
  if (const auto named = environment_variable("PADDOCK_CONFIG")) return *named;
  const Path usual = usual_config_file(data_folder);
  std::error_code unreadable;
  return std::filesystem::exists(usual, unreadable) ? std::optional(usual) : std::nullopt;
}

Json read_config_file(const Path& path) {
  Json file = read_document(path, kMaxFile, [](std::string_view) { return true; });
  respell_fields(file, path.string(), 1);
  if (file.is_null()) return Json::object();
  if (!file.is_object()) {
    fail(ErrorKind::Invalid, "{} should hold lines such as 'port: 8470'", path.string());
  }
  check_config_version(file, path);
  return file;
}

Settings read_settings(const ConfigSources& sources) {
  Reader reader;
  if (sources.file) reader.read_file(*sources.file);
  for (const Setting& setting : setting_table()) {
    const auto flag = sources.flags.find(std::string(setting.name));
    const std::optional<std::string> variable = environment_variable(setting.variable().c_str());
    if (flag != sources.flags.end() && flag->second) {
      reader.read_text(setting, *flag->second, setting.flag());
    } else if (variable && !variable->starts_with("tcp://")) {
      // Kubernetes sets PADDOCK_PORT to "tcp://..." beside a service named paddock.
      reader.read_text(setting, *variable, setting.variable());
    }
  }
  Settings settings = reader.finish();
  const auto flag = sources.flags.find("database");
  if (flag != sources.flags.end() && flag->second &&
      store::parse_postgres_url(settings.database).has_password) {
    log::warning(
        "other users can read the password in --database; use PGPASSWORD or PADDOCK_DATABASE");
  }
  return settings;
}

}  // namespace paddock::platform
