#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "storage/hub/model_source.h"
#include "storage/hub/settings.h"

namespace paddock::hub {

struct ModelFile {
  std::string name;  // with "/" between folders; never leads out of the snapshot
  uint64_t size = 0;
  std::string hash;  // SHA-256 or Git's blob id; empty where not known

  bool holds_weights() const { return name.ends_with(".safetensors"); }
};

// Hears how many of one file's bytes are here. What it throws ends the fetch and is passed on.
using Progress = std::function<void(uint64_t done, uint64_t total)>;

// A model's files at one revision. Failures that may pass are retried. What is thrown in the end is
// NotFound (no such repository, revision or file), Denied (gated, or a bad token) or Unavailable
// (the network, the disk, or a request to stop). For one thread at a time.
class Snapshot {
 public:
  // Resolves the revision and lists the files; downloads none. A folder's files are those at its
  // top level. A commit that has been opened before needs no request, unless the settings' policy
  // has a reader who is new to it.
  Snapshot(ModelSource source, Settings settings, std::stop_token stop = {});
  Snapshot(Snapshot&&) noexcept;
  Snapshot& operator=(Snapshot&&) noexcept;
  ~Snapshot();

  // The source as it was asked for, which is its key in Pins.
  const std::string& name() const;
  const ModelSource& source() const;

  // The commit; for a folder, forty digits of a hash of its files' names and contents. The first
  // call reads them, and throws Invalid if the folder is pinned to another hash.
  const std::string& revision(const Progress& progress = {}) const;

  // Throws Invalid if a folder's files have been written to since it was opened.
  void require_unchanged() const;

  // In order of name.
  const std::vector<ModelFile>& files() const;
  const ModelFile* find(std::string_view file_name) const;

  // Where fetched files appear, each under its name.
  const Path& folder() const;

  // How much of one of its files is still to be downloaded.
  uint64_t bytes_to_fetch(const ModelFile& file) const;

  // Returns the file's path once it is there, whole and verified. An interrupted download
  // resumes, and processes that want the same file take turns. Fetched weights are safe from gc
  // while this lives.
  Path fetch(std::string_view file_name, const Progress& progress = {});

  // What `fetch` has returned so far, by name.
  const std::map<std::string, Path>& fetched() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock::hub
