#pragma once

#include <memory>

#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/s3/s3_client.h"

// Both lay out objects as their folder twins lay out files. Neither makes a request until used.
namespace paddock::artifacts {

std::unique_ptr<ArtifactStore> open_s3_store(std::unique_ptr<S3Client> client);
std::unique_ptr<FileStore> open_s3_file_store(std::unique_ptr<S3Client> client);

}  // namespace paddock::artifacts
