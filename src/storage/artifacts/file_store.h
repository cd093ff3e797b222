#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/os/files.h"

namespace paddock::artifacts {

struct StoredFile {
  std::string name;  // below the folder that was listed, such as "sub/config.json"
  uint64_t bytes = 0;
  Time written;

  bool operator==(const StoredFile&) const = default;
};

// Folders of plain files that every server, job and worker must reach, such as "uploads/ID". They
// lie beside the artifacts. A file is there whole or not at all; whether a folder is complete is
// for the database to say. Any number of threads and processes may share a store.
class FileStore {
 public:
  virtual ~FileStore() = default;

  // Each adds or replaces the file at `path`, such as "uploads/ID/config.json".
  virtual void copy_in(const Path& file, std::string_view path) = 0;
  virtual void move_in(const Path& file, std::string_view path) = 0;

  // Writes or replaces `file`, and makes its folder. Throws NotFound if nothing is at `path`.
  virtual void copy_out(std::string_view path, const Path& file) const = 0;

  // All files at any depth, in order of name. Empty if there is no such folder.
  virtual std::vector<StoredFile> list(std::string_view folder) const = 0;

  virtual void remove(std::string_view folder) = 0;

  // What a job or a worker is given to read it: see LocalCopy.
  virtual std::string location(std::string_view folder) const = 0;
};

// `location` is a folder or "s3://bucket/prefix".
std::unique_ptr<FileStore> open_file_store(std::string_view location);

std::unique_ptr<FileStore> open_folder_file_store(const Path& root);

// Whether a path is relative and stays inside its folder. `require_inside` throws Internal if not.
bool stays_inside(std::string_view path);
std::string require_inside(std::string_view path);

}  // namespace paddock::artifacts
