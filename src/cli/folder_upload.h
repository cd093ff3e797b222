#pragma once

#include <string>

#include "base/files.h"
#include "cli/api_client.h"

namespace paddock::cli {

enum class UploadScope {
  Everything,
  Preview,  // of the weights, only how each file begins
};

// Sends a remote server the files of a model's folder that Paddock reads, and no others: a
// trainer's folder also holds optimizer states and logs. Gives the upload's id.
std::string upload_folder(const ApiClient& api, const Path& folder, UploadScope scope,
                          Output& progress);

// Frees the quota that one takes, if the server can be reached.
void discard_upload(const ApiClient& api, std::string_view id);

}  // namespace paddock::cli
