#include "storage/artifacts/s3/s3_client.h"

#include <algorithm>
#include <random>
#include <set>

#include "base/crypto/hash.h"
#include "base/log.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "storage/artifacts/s3/aws_xml.h"

namespace paddock::artifacts {
namespace {

constexpr std::string_view kScheme = "s3://";
constexpr Seconds kMaxBackoff{4};
constexpr uint64_t kMaxReply = uint64_t{16} << 20U;

bool is_one_of(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::contains(codes, code);
}

// S3 answers a completion with 200 before it knows the outcome, and puts that in the body.
bool has_failed(const S3Call& call, const http::Response& reply) {
  return !reply.ok() || (call.method == "POST" && !reply.body.contains("MultipartUploadResult"));
}

// So that parts which failed together do not come back together.
Seconds jittered(Seconds wait) {
  std::random_device randomness;
  return wait * std::uniform_real_distribution(0.75, 1.0)(randomness);
}

}  // namespace

S3Location parse_s3_location(std::string_view text) {
  std::string_view rest = text.starts_with(kScheme) ? text.substr(kScheme.size()) : "";
  while (rest.ends_with('/')) rest.remove_suffix(1);
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  // Not quoted: it may be "s3://key:secret@bucket".
  if (!stays_inside(rest) ||
      bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") != std::string::npos) {
    fail(
        ErrorKind::Invalid,
        "expected s3://bucket/prefix, with a bucket named in small letters, digits and \".-\"; the "
        "host goes in AWS_ENDPOINT_URL and the key in AWS_ACCESS_KEY_ID");
  }
  return {std::string(bucket),
          rest == bucket ? "" : fmt::format("{}/", rest.substr(bucket.size() + 1))};
}

S3Client::S3Client(std::string_view location, const AwsSettings& settings, Seconds first_backoff)
    : where_(parse_s3_location(location)),
      endpoint_(settings.endpoint("AWS_ENDPOINT_URL_S3")),
      first_backoff_(first_backoff),
      credentials_(settings),
      region_(settings.region()) {}

http::Response S3Client::send(const S3Call& call) const {
  Seconds backoff = first_backoff_;
  for (int tries = 1;; ++tries) {
    try {
      return send_once(call);
    } catch (const Error& error) {
      if (!is_retryable(error.kind()) || tries >= call.max_tries) throw;
      log::debug("trying again: {}", error.what());
      if (!sleep_for(jittered(backoff), call.stop)) throw;
    }
    backoff = std::min(backoff * 2, kMaxBackoff);
  }
}

std::optional<http::Response> S3Client::send_if_found(const S3Call& call) const {
  try {
    return send(call);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound) throw;
    return std::nullopt;
  }
}

http::Response S3Client::send_once(const S3Call& call) const {
  const AwsKey key = credentials_.key();
  const std::string asked_region = region();
  http::Request request{.method = call.method,
                        .url = url_of(call),
                        .headers = call.headers,
                        .body = call.body,
                        .body_source = call.body_source,
                        .max_body_size = kMaxReply,
                        .stop = call.stop};
  request.aws = {.service = "s3", .region = asked_region, .key_id = key.id, .secret = key.secret};
  request.headers.emplace_back("x-amz-content-sha256",
                               call.body_source.read_at ? call.source_sha256 : sha256(call.body));
  if (!key.session_token.empty()) {
    request.headers.emplace_back("x-amz-security-token", key.session_token);
  }

  http::Response reply = http_.stream(request, call.receiver);
  if (!has_failed(call, reply)) return reply;
  if (follow_region(reply, asked_region)) {
    fail(ErrorKind::Unavailable, "{} is in {}; set AWS_REGION to that", where_.bucket, region());
  }
  if (reply.status == 400 || reply.status == 403) credentials_.forget();
  throw error_of(call, reply);
}

Error S3Client::error_of(const S3Call& call, const http::Response& reply) const {
  const std::string code = xml_text(reply.body, "Code");
  const auto error = [&](ErrorKind kind, std::string_view way_out) {
    const std::string said = fmt::format("{} {} {}", reply.status, excerpt(code),
                                         excerpt(xml_text(reply.body, "Message"), 200));
    return Error(kind, fmt::format("{} of {} failed ({}); {}", call.method, location_of(call.path),
                                   trim(said), way_out));
  };
  if (code == "NoSuchBucket") return error(ErrorKind::Invalid, "create the bucket first");
  if (is_one_of(code, {"NoSuchKey", "NoSuchUpload"}) ||
      (reply.status == 404 && call.method == "HEAD")) {
    return error(ErrorKind::NotFound, "it is not there");
  }
  if (is_one_of(code, {"ExpiredToken", "TokenRefreshRequired"})) {
    return error(ErrorKind::Unavailable, "renew the credentials");
  }
  if (code == "RequestTimeTooSkewed") return error(ErrorKind::Denied, "set this machine's clock");
  if (reply.status == 401 || reply.status == 403) {
    return error(ErrorKind::Denied, "check the credentials, and their rights on the bucket");
  }
  if (reply.status == 412) return error(ErrorKind::NotFound, "it was replaced meanwhile");
  const bool may_pass =
      reply.ok() || reply.status >= 500 || reply.status == 408 || reply.status == 429 ||
      is_one_of(code, {"RequestTimeout", "IncompleteBody", "XAmzContentSHA256Mismatch",
                       "OperationAborted", "ConditionalRequestConflict"});
  return may_pass ? error(ErrorKind::Unavailable, "check the store's health and free space")
                  : error(ErrorKind::Invalid, "check AWS_ENDPOINT_URL and AWS_REGION");
}

bool S3Client::follow_region(const http::Response& reply, std::string_view asked) const {
  const std::string named =
      reply.header("x-amz-bucket-region").value_or(xml_text(reply.body, "Region"));
  if (!is_region(named) || named == asked) return false;
  const std::scoped_lock lock(mutex_);
  region_ = named;
  return true;
}

std::string S3Client::region() const {
  const std::scoped_lock lock(mutex_);
  return region_;
}

std::optional<S3Object> S3Client::look_at(const std::string& path) const {
  const std::optional<http::Response> head = send_if_found({.method = "HEAD", .path = path});
  if (!head) return std::nullopt;
  const uint64_t bytes = parse_object_size(head->header("Content-Length").value_or("")).value_or(0);
  return S3Object{.file = {.name = path, .bytes = bytes},
                  .etag = head->header("ETag").value_or(""),
                  .sha256 = head->header(kSha256Header).value_or("")};
}

std::vector<S3Object> S3Client::list(std::string_view folder) const {
  const std::string prefix = key_of(folder) + (folder.empty() ? "" : "/");
  std::vector<S3Object> objects;
  std::set<std::string> tokens;  // one that came twice would lead round in a circle
  std::string token;
  do {
    std::string query = "list-type=2&prefix=" + escape_url_part(prefix);
    if (!token.empty()) query += "&continuation-token=" + escape_url_part(token);
    const std::optional<ListingPage> page = read_listing_page(send({.query = query}).body, prefix);
    if (!page || !tokens.insert(page->next_token).second) {
      fail(ErrorKind::Invalid, "{} does not answer as S3 does; check AWS_ENDPOINT_URL",
           displayable_url(url_of({})));
    }
    objects.append_range(page->objects);
    token = page->next_token;
  } while (!token.empty());
  std::ranges::sort(objects, {}, [](const S3Object& object) { return object.file.name; });
  return objects;
}

std::string S3Client::location_of(std::string_view path) const {
  return fmt::format("{}{}/{}", kScheme, where_.bucket, key_of(path));
}

std::string S3Client::url_of(const S3Call& call) const {
  const std::string host = aws_host("s3", region());
  // AWS's certificate does not cover a bucket with a dot as part of the host.
  const bool fits_host = where_.bucket.find_first_of("._") == std::string::npos;
  const std::string bucket_url = !endpoint_.empty() ? fmt::format("{}/{}", endpoint_, where_.bucket)
                                 : fits_host ? fmt::format("https://{}.{}", where_.bucket, host)
                                             : fmt::format("https://{}/{}", host, where_.bucket);
  return fmt::format("{}/{}{}{}", bucket_url,
                     call.path.empty() ? "" : escape_url_path(key_of(call.path)),
                     call.query.empty() ? "" : "?", call.query);
}

}  // namespace paddock::artifacts
