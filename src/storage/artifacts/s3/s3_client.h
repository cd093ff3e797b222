#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/net/http_client.h"
#include "storage/artifacts/s3/aws_credentials.h"
#include "storage/artifacts/s3/aws_replies.h"

namespace paddock::artifacts {

struct S3Location {
  std::string bucket;
  std::string prefix;  // empty, or ending in a slash
};

// Throws Invalid for anything but "s3://bucket" or "s3://bucket/prefix".
S3Location parse_s3_location(std::string_view text);

struct S3Call {
  std::string method = "GET";
  std::string path;   // below the location's prefix; empty for the bucket itself
  std::string query;  // escaped
  http::Headers headers;
  std::string body;
  http::BodySource body_source;
  std::string source_sha256;  // S3 refuses a `body_source` that differs from it
  http::Receiver receiver;    // a body that breaks off is given to it again, head first
  std::stop_token stop;
  int max_tries = 7;  // about 10 s of waiting, which covers a restart
};

// The objects under one location. Requests are signed, follow the bucket to its region, and are
// tried again where that can help. Any number of threads may use one client.
class S3Client {
 public:
  static constexpr std::string_view kSha256Header = "x-amz-meta-sha256";

  explicit S3Client(std::string_view location, const AwsSettings& settings = AwsSettings(),
                    Seconds first_backoff = Seconds(0.25));

  // A success, or else it throws: NotFound for an object or upload that is not there, and Invalid
  // for a bucket that is not.
  http::Response send(const S3Call& call) const;

  // The same, but nothing in place of NotFound.
  std::optional<http::Response> send_if_found(const S3Call& call) const;

  std::optional<S3Object> look_at(const std::string& path) const;

  // All objects below `folder`, which may be empty, named relative to it and in order.
  std::vector<S3Object> list(std::string_view folder) const;

  std::string key_of(std::string_view path) const { return where_.prefix + std::string(path); }
  std::string location_of(std::string_view path) const;  // "s3://bucket/prefix/path"
  std::string url_of(const S3Call& call) const;

 private:
  http::Response send_once(const S3Call& call) const;
  Error error_of(const S3Call& call, const http::Response& reply) const;
  std::string region() const;

  // Whether the reply named another region than the one that was asked.
  bool follow_region(const http::Response& reply, std::string_view asked) const;

  const S3Location where_;
  const std::string endpoint_;
  const Seconds first_backoff_;
  http::Client http_;
  mutable AwsCredentials credentials_;
  mutable std::mutex mutex_;
  mutable std::string region_;
};

}  // namespace paddock::artifacts
