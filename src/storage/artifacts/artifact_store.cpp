#include "storage/artifacts/artifact_store.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "storage/artifacts/local_copy.h"
#include "storage/artifacts/s3/s3_store.h"

namespace paddock::artifacts {

void StoredArtifact::count(const StoredFile& file) {
  bytes += file.bytes;
  written = std::max(written, file.written);
}

std::unique_ptr<ArtifactStore> open_store(std::string_view location) {
  return is_s3(location) ? open_s3_store(std::make_unique<S3Client>(location))
                         : open_folder_store(location);
}

uint64_t total_bytes(const Manifest& manifest) {
  uint64_t bytes = 0;
  for (const ArtifactFile& file : manifest.files) bytes += file.bytes;
  return bytes;
}

bool is_key(std::string_view text) {
  constexpr size_t kLength = 64;  // anything else in the store is not ours to remove
  return text.size() == kLength &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string require_key(std::string_view text) {
  if (!is_key(text)) fail(ErrorKind::Internal, "'{}' is not an artifact's key", excerpt(text));
  return std::string(text);
}

}  // namespace paddock::artifacts
