#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "storage/hub/snapshot.h"

// A model in a folder on this machine, which anyone may write to while it is read.
namespace paddock::hub {

// Those at its top level that are not hidden, in order of name.
std::vector<ModelFile> list_folder(const Path& folder);

// Forty digits of a hash of the files' names and contents.
std::string hash_folder(const Path& folder, const std::vector<ModelFile>& files,
                        const Progress& progress);

struct FileStamp {
  uint64_t size = 0;
  std::filesystem::file_time_type written;

  bool operator==(const FileStamp&) const = default;
};

// One for each file that the hash covers. They change when a file is written or removed.
std::vector<FileStamp> stamp_files(const Path& folder, const std::vector<ModelFile>& files);

}  // namespace paddock::hub
