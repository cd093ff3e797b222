#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"

namespace paddock::convert {

// What a staging folder becomes once it is published.
struct Product {
  std::string_view name;  // such as "an artifact"

  // The files of the earlier one in a folder. May throw if there is none.
  std::vector<std::string> (*files_in)(const Path& folder);
};

Product artifact_product();

// A folder beside the destination in which a product is put together. Unless it is published, it
// vanishes and the destination stays as it was.
class StagingFolder {
 public:
  // Removes the drafts that killed jobs left for this destination, but for their checkpoints.
  // Throws Invalid if the destination holds anything but an earlier product.
  explicit StagingFolder(const Path& destination, Product product = artifact_product());

  const Path& path() const { return path_; }

  // Saves a finished file so that it survives a kill. The next staging folder for this destination
  // gets it back, if it asks with the same `key`.
  void save_checkpoint(std::string_view name, std::string_view key) const;
  bool restore_checkpoint(std::string_view name, std::string_view key) const;

  // Puts it in place of any earlier product. Throws as the constructor does.
  void publish();

 private:
  Path checkpoints() const { return workspace_.path() / "checkpoints"; }

  Product product_;
  Path destination_;
  TemporaryFolder workspace_;
  File lock_;  // tells other jobs that the workspace is in use
  Path path_;
};

}  // namespace paddock::convert
