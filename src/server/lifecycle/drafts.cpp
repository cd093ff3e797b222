#include "server/lifecycle/drafts.h"

#include "base/crypto/hash.h"
#include "server/store/operations/jobs.h"
#include "storage/artifacts/manifest.h"

namespace paddock::lifecycle {
namespace {

constexpr size_t kRandomBytes = 8;

std::string random_extension() { return "." + random_hex(kRandomBytes); }

std::vector<Path> visible_entries(const Path& folder) {
  std::vector<Path> entries;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  return entries;
}

// Other entries are left alone, since the user may keep files of their own in "work".
std::vector<Path> drafts_in(const Path& work_folder) {
  std::vector<Path> folders = visible_entries(work_folder);
  std::erase_if(folders, [](const Path& folder) {
    const std::string extension = folder.extension();
    return extension.size() != 1 + 2 * kRandomBytes ||
           extension.find_first_not_of("0123456789abcdef", 1) != std::string::npos;
  });
  return folders;
}

}  // namespace

Drafts::Drafts(const Path& work_folder, std::string_view submission_id)
    : path_(work_folder / (std::string(submission_id) + random_extension())) {
  for (const Path& earlier : drafts_in(work_folder)) {
    if (earlier.stem() != submission_id) continue;
    std::error_code nothing_to_keep;
    std::filesystem::rename(earlier, path_, nothing_to_keep);
  }
  make_folder(path_);
  // What is left of an artifact that was being moved into the store.
  for (const Path& output : visible_entries(path_)) {
    if (std::filesystem::is_directory(output) &&
        !std::filesystem::exists(output / artifacts::kManifestFile)) {
      std::filesystem::remove_all(output);
    }
  }
}

std::vector<Path> abandoned_drafts(store::Sql& sql, const Path& work_folder) {
  std::vector<Path> folders = drafts_in(work_folder);
  std::erase_if(folders,
                [&](const Path& folder) { return store::has_job(sql, folder.stem().string()); });
  return folders;
}

// Renames the folder first, so that a new job cannot adopt it half deleted.
bool remove_drafts(const Path& folder) {
  const Path bin = folder.parent_path() / ("discarded" + random_extension());
  std::error_code error;
  std::filesystem::rename(folder, bin, error);
  if (!error) std::filesystem::remove_all(bin, error);
  return !error;
}

}  // namespace paddock::lifecycle
