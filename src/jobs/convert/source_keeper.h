#pragma once

#include <list>
#include <memory>
#include <string_view>

#include "storage/artifacts/file_store.h"
#include "storage/artifacts/local_copy.h"
#include "storage/hub/snapshot.h"

namespace paddock::convert {

// Keeps what a job fetched from the hub in a file store, and brings it back for a later job once
// the hub no longer has it. With an empty location it does neither.
class SourceKeeper {
 public:
  // How much of a commit is read.
  enum class Part { Whole, Tokenizer };

  explicit SourceKeeper(std::string_view store_location);

  // The result, and the snapshots opened with it, must not outlive this.
  hub::Settings with_fallback(hub::Settings settings, Part part = Part::Whole);

  // A folder is its owner's to keep, and is left alone.
  void keep(const hub::Snapshot& snapshot, const hub::Progress& progress, Part part = Part::Whole);

 private:
  std::unique_ptr<artifacts::FileStore> store_;
  std::list<artifacts::LocalCopy> copies_;
};

}  // namespace paddock::convert
