#include "storage/artifacts/file_store.h"

#include "storage/artifacts/local_copy.h"
#include "storage/artifacts/s3/s3_store.h"

namespace paddock::artifacts {

std::unique_ptr<FileStore> open_file_store(std::string_view location) {
  return is_s3(location) ? open_s3_file_store(std::make_unique<S3Client>(location))
                         : open_folder_file_store(location);
}

}  // namespace paddock::artifacts
