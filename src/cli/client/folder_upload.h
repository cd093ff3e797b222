#pragma once

#include <string>
#include <vector>

#include "base/os/files.h"
#include "cli/client/api_client.h"

namespace paddock::cli {

enum class UploadScope {
  Everything,
  Preview,  // of the weights, only how each file begins
};

// Uploads that are deleted again, to free the quota, unless the server has taken them into use.
class PendingUploads {
 public:
  explicit PendingUploads(const ApiClient& api) : api_(api) {}
  PendingUploads(const PendingUploads&) = delete;
  PendingUploads& operator=(const PendingUploads&) = delete;
  ~PendingUploads();

  // Sends a remote server the files of a model's folder that Paddock reads, and no others: a
  // trainer's folder also holds optimizer states and logs. Gives the upload's id.
  std::string upload_folder(const Path& folder, UploadScope scope, Output& progress);

  void keep() { ids_.clear(); }

 private:
  const ApiClient& api_;
  std::vector<std::string> ids_;
};

}  // namespace paddock::cli
