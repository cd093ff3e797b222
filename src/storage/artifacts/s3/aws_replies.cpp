#include "storage/artifacts/s3/aws_replies.h"

#include "base/strings.h"
#include "storage/artifacts/s3/aws_xml.h"

namespace paddock::artifacts {
namespace {

// Consoles mark a folder with an object whose name ends in a slash, and that has no path.
std::optional<std::string> path_below(std::string_view prefix, std::string_view entry) {
  const std::string key = xml_text(entry, "Key");
  if (!key.starts_with(prefix) || !stays_inside(key.substr(prefix.size()))) return std::nullopt;
  return key.substr(prefix.size());
}

}  // namespace

std::optional<uint64_t> parse_object_size(std::string_view text) {
  constexpr int64_t kMaxObject = int64_t{1} << 46U;  // more than 10,000 parts of 5 GiB
  const std::optional<int64_t> bytes = parse_integer(text);
  if (!bytes || *bytes < 0 || *bytes > kMaxObject) return std::nullopt;
  return bytes;
}

std::optional<ListingPage> read_listing_page(std::string_view xml, std::string_view prefix) {
  if (!xml.contains("</ListBucketResult>")) return std::nullopt;
  ListingPage page{.next_token = xml_text(xml, "NextContinuationToken")};
  for (const std::string_view entry : xml_elements(xml, "Contents")) {
    const std::optional<std::string> path = path_below(prefix, entry);
    if (!path) continue;
    const std::optional<uint64_t> bytes = parse_object_size(xml_text(entry, "Size"));
    if (!bytes) return std::nullopt;
    const Time written = parse_aws_time(xml_text(entry, "LastModified")).value_or(Time());
    page.objects.push_back({{*path, *bytes, written}, xml_text(entry, "ETag")});
  }
  return page;
}

std::vector<UnfinishedUpload> read_unfinished_uploads(std::string_view xml,
                                                      std::string_view prefix) {
  std::vector<UnfinishedUpload> uploads;
  for (const std::string_view entry : xml_elements(xml, "Upload")) {
    const std::optional<std::string> path = path_below(prefix, entry);
    const std::optional<Time> begun = parse_aws_time(xml_text(entry, "Initiated"));
    const std::string id = xml_text(entry, "UploadId");
    // Without an id, the request that aborts an upload is much like one that deletes the object.
    if (path && begun && !id.empty()) uploads.push_back({*path, id, *begun});
  }
  return uploads;
}

std::optional<TemporaryKey> read_temporary_key(std::string_view xml) {
  const AwsKey key{xml_text(xml, "AccessKeyId"), xml_text(xml, "SecretAccessKey"),
                   xml_text(xml, "SessionToken")};
  const std::optional<Time> expires_at = parse_aws_time(xml_text(xml, "Expiration"));
  if (key.id.empty() || key.secret.empty() || !expires_at) return std::nullopt;
  return TemporaryKey{key, *expires_at};
}

}  // namespace paddock::artifacts
