#include "storage/hub/folder.h"

#include <algorithm>
#include <ranges>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "storage/hub/names.h"

namespace paddock::hub {
namespace {

// Paddock never reads a pickle, and a trainer's saved state can be several times the model's size.
bool is_hashed(const ModelFile& file) {
  return !file.name.ends_with(".pt") && !file.name.ends_with(".pth") &&
         !file.name.ends_with(".bin");
}

}  // namespace

std::vector<ModelFile> list_folder(const Path& folder) {
  std::vector<ModelFile> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    std::string name = entry.path().filename().string();
    std::error_code dangling;
    if (name.starts_with('.') || !entry.is_regular_file(dangling)) continue;
    files.push_back({std::move(name), entry.file_size()});
  }
  if (error) fail_on_file("read", folder, error.value());
  std::ranges::sort(files, {}, &ModelFile::name);
  return files;
}

std::string hash_folder(const Path& folder, const std::vector<ModelFile>& files,
                        const Progress& progress) {
  uint64_t total = 0;
  for (const ModelFile& file : files | std::views::filter(is_hashed)) total += file.size;
  Hasher whole;
  uint64_t done = 0;
  for (const ModelFile& file : files | std::views::filter(is_hashed)) {
    Hasher one;
    one.update_from_file(folder / file.name,
                         [&](uint64_t bytes) { progress(done + bytes, total); });
    whole.update(fmt::format("{}  {}\n", one.finish(), file.name));
    done += file.size;
  }
  return whole.finish().substr(0, kSha1Digits);
}

std::vector<FileStamp> stamp_files(const Path& folder, const std::vector<ModelFile>& files) {
  std::vector<FileStamp> stamps;
  for (const ModelFile& file : files | std::views::filter(is_hashed)) {
    std::error_code gone;
    stamps.push_back({std::filesystem::file_size(folder / file.name, gone),
                      std::filesystem::last_write_time(folder / file.name, gone)});
  }
  return stamps;
}

}  // namespace paddock::hub
