#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/artifacts/file_store.h"
#include "storage/artifacts/s3/aws_credentials.h"

// What the bodies of S3's and STS's answers say. None of these throws.
namespace paddock::artifacts {

struct S3Object {
  StoredFile file;
  std::string etag;
  std::string sha256;  // as its writer noted it; a listing does not tell
};

// Nothing for a text that is not a size which an object can have.
std::optional<uint64_t> parse_object_size(std::string_view text);

struct ListingPage {
  std::vector<S3Object> objects;
  std::string next_token;  // empty on the last page
};

// The objects below `prefix`, named relative to it. Nothing if the body is not a listing.
std::optional<ListingPage> read_listing_page(std::string_view xml, std::string_view prefix);

struct UnfinishedUpload {
  std::string path;  // below the prefix
  std::string id;
  Time begun;
};

std::vector<UnfinishedUpload> read_unfinished_uploads(std::string_view xml,
                                                      std::string_view prefix);

struct TemporaryKey {
  AwsKey key;
  Time expires_at;
};

std::optional<TemporaryKey> read_temporary_key(std::string_view xml);

}  // namespace paddock::artifacts
