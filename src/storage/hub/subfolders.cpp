#include "storage/hub/subfolders.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::hub {
namespace {

constexpr auto kModelMarks = std::to_array<std::string_view>(
    {"adapter_config.json", "model.safetensors", "model.safetensors.index.json"});

}  // namespace

std::vector<std::string> model_subfolders(const Path& folder) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const auto has = [&](std::string_view mark) { return exists(entry.path() / mark, unreadable); };
    std::string name = entry.path().filename();
    if (!name.starts_with('.') && std::ranges::any_of(kModelMarks, has)) {
      names.push_back(std::move(name));
    }
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> model_subfolders(const Snapshot& snapshot) {
  if (snapshot.source().is_folder()) return model_subfolders(snapshot.folder());
  std::set<std::string> names;
  for (const ModelFile& file : snapshot.files()) {
    const std::vector<std::string_view> parts = split(file.name, '/');
    if (parts.size() == 2 && std::ranges::contains(kModelMarks, parts[1])) names.emplace(parts[0]);
  }
  return {names.begin(), names.end()};
}

std::string warn_of_subfolders(std::span<const std::string> subfolders) {
  return fmt::format(
      "the model is the one at the top level; to use one of those in subfolders ({}), give that "
      "folder",
      list_briefly(subfolders));
}

void refuse_subfolders(std::string_view source, std::span<const std::string> subfolders) {
  if (subfolders.empty()) return;
  fail(ErrorKind::Invalid,
       "{} has models only in subfolders ({}); give the folder of the one that you mean, after "
       "downloading it if it is on the hub",
       source, list_briefly(subfolders));
}

std::string list_briefly(std::span<const std::string> names) {
  constexpr size_t kShown = 3;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    list += (list.empty() ? "" : ", ") + excerpt(name);
  }
  return names.size() > kShown ? fmt::format("{} and {} more", list, names.size() - kShown) : list;
}

}  // namespace paddock::hub
