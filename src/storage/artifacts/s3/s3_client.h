#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "storage/artifacts/file_store.h"

namespace paddock::artifacts {

struct S3Location {
  std::string bucket;
  std::string prefix;  // empty, or ending in a slash
};

// Throws Invalid for anything but "s3://bucket" or "s3://bucket/prefix".
S3Location parse_s3_location(std::string_view text);

struct S3Object {
  StoredFile file;
  std::string etag;
  std::string sha256;  // as its writer noted it; a listing does not tell
};

struct Part {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

struct MultipartUpload {
  std::string path;
  std::string id;
  Time begun;  // only in a listing
};

struct S3Effort {
  std::stop_token stop;
  int max_tries = 7;  // about 10 s of waiting, which covers a restart
};

// The objects under one location, through AWS's SDK. Paths are below the location's prefix.
// Requests follow the bucket to its region, and are tried again where that can help. They throw
// NotFound for an object or upload that is not there, and Invalid for a bucket that is not. Any
// number of threads may use one client.
class S3Client {
 public:
  explicit S3Client(std::string_view location, Seconds backoff = Seconds(0.15));
  S3Client(const S3Client&) = delete;
  S3Client& operator=(const S3Client&) = delete;
  ~S3Client();

  std::string location_of(std::string_view path) const;  // "s3://bucket/prefix/path"

  // These give nothing for an object that is not there. `read` takes 16 MiB at most.
  std::optional<S3Object> look_at(const std::string& path) const;
  std::optional<std::string> read(const std::string& path) const;

  // Throws NotFound if the object has been replaced since `look_at`.
  std::string read_part(const S3Object& object, Part part, const S3Effort& effort) const;

  // All objects below `folder`, which may be empty, named relative to it and in order.
  std::vector<S3Object> list(std::string_view folder) const;

  // It is no error if the object is not there.
  void remove(const std::string& path, const S3Effort& effort = {}) const;

  // `sha256` is noted on the object.
  void put(const File& file, const std::string& path, const std::string& sha256,
           const S3Effort& effort) const;
  MultipartUpload begin_upload(const std::string& path, const std::string& sha256) const;

  // Parts are numbered from 1. Returns the part's ETag.
  std::string upload_part(const MultipartUpload& upload, int number, const File& file, Part part,
                          const S3Effort& effort) const;
  void complete_upload(const MultipartUpload& upload, const std::vector<std::string>& etags,
                       const S3Effort& effort) const;
  void abort_upload(const MultipartUpload& upload, const S3Effort& effort) const;

  // The first 1,000.
  std::vector<MultipartUpload> unfinished_uploads() const;

 private:
  class Sdk;
  std::unique_ptr<Sdk> sdk_;
};

}  // namespace paddock::artifacts
