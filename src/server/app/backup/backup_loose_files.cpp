#include "server/app/backup/backup_loose_files.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/formats/yaml.h"
#include "server/app/backup/partial_backup.h"
#include "server/platform/settings/config.h"
#include "server/platform/storage.h"
#include "storage/hub/settings.h"

namespace paddock::app {
namespace {

namespace fs = std::filesystem;

constexpr auto kNotLoose =
    std::to_array<std::string_view>({"artifacts", "uploads", "sources", "tokenizers",
                                     "installation", "work", "receiving", "cache", "lost+found"});
constexpr auto kNotLoosePrefixes =
    std::to_array<std::string_view>({"paddock.db", "server.json", "server.lock"});
constexpr auto kSettingsOfTheOriginal =
    std::to_array<std::string_view>({"database", "artifacts", "deployer"});

bool is_loose(std::string_view name) {
  return !std::ranges::contains(kNotLoose, name) &&
         std::ranges::none_of(kNotLoosePrefixes,
                              [&](auto start) { return name.starts_with(start); });
}

bool is_same_file(const Path& one, const Path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent);
}

// Links stay links. Sockets and the like are left out, and so is what goes away meanwhile.
void copy_loose_entry(const Path& from, const Path& to, const BackupOrder& order) {
  require_not_stopped(order.stop);
  std::error_code error;
  const fs::file_status status = fs::symlink_status(from, error);
  if (fs::is_symlink(status)) fs::copy_symlink(from, to, error);
  if (fs::is_regular_file(status)) fs::copy_file(from, to, error);
  if (fs::is_directory(status) && !is_same_file(from, order.settings.artifacts) &&
      !is_same_file(from, hub::cache_from_environment())) {
    make_folder(to);
    for (const auto& entry : fs::directory_iterator(from, error)) {
      copy_loose_entry(entry.path(), to / entry.path().filename(), order);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail_on_file("copy", from, error.value());
  }
}

// Written anew even if it is a link, which would lead to the original's.
std::optional<std::string> copy_config(const Path& original, const Path& backup) {
  const Path copy = platform::usual_config_file(backup);
  Json config = platform::read_config_file(original);
  std::vector<std::string_view> dropped;
  for (const std::string_view name : kSettingsOfTheOriginal) {
    if (config.erase(std::string(name)) > 0) dropped.push_back(name);
  }
  write_file(copy, dropped.empty() ? read_file(original) : dump_yaml(config), 0600);
  if (dropped.empty()) return std::nullopt;
  const Path whole = Path(copy) += ".original";
  write_file(whole, read_file(original), 0600);
  return fmt::format("the backup needs no other storage, so its {} has no {}; {} is as it was",
                     copy.filename().string(), fmt::join(dropped, " or "),
                     whole.filename().string());
}

}  // namespace

std::vector<std::string> copy_loose_files(const BackupOrder& order, const Path& backup) {
  std::error_code absent;  // with PostgreSQL, this machine may have no data folder
  for (const auto& entry : fs::directory_iterator(order.data_folder, absent)) {
    const Path name = entry.path().filename();
    if (is_loose(name.native())) copy_loose_entry(entry.path(), backup / name, order);
  }
  std::vector<std::string> warnings;
  const Path config = platform::usual_config_file(order.data_folder);
  if (fs::exists(config, absent)) {
    if (auto warning = copy_config(config, backup)) warnings.push_back(std::move(*warning));
  }
  if (order.config_file && !is_same_file(*order.config_file, config)) {
    warnings.push_back(fmt::format("{} is not the data folder's config, so keep a copy of it",
                                   order.config_file->string()));
  }
  return warnings;
}

}  // namespace paddock::app
