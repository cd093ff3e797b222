#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/s3/s3_client.h"

// Files of any size to and from S3, several parts at a time. Memory does not grow with the file.
// The SDK's TransferManager is not used, since it holds every part of an upload in memory as it
// goes.
namespace paddock::artifacts {

// At least one and at most 10,000, all but the last of one size that S3 accepts.
std::vector<Part> plan_parts(uint64_t bytes);

// The object appears whole or not at all, with `sha256` noted on it. A failure leaves no parts.
void upload_file(const S3Client& client, const Path& from, const std::string& path,
                 const std::string& sha256, const Watch& watch = {});

// `object` is as `look_at` gives it. Throws Invalid if it has a `sha256` that the bytes do not.
void download_file(const S3Client& client, const S3Object& object, const Path& to);

void remove_objects(const S3Client& client, const std::string& folder);

// Drops the parts that killed writers left, which are paid for though no listing shows them.
void abort_uploads_before(const S3Client& client, Time cutoff);

}  // namespace paddock::artifacts
