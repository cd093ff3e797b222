#include "storage/artifacts/s3/s3_client.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/utils/DNS.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/S3ErrorMarshaller.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListMultipartUploadsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/strings.h"
#include "storage/artifacts/s3/aws_setup.h"
#include "storage/artifacts/s3/file_part_stream.h"

namespace paddock::artifacts {
namespace {

namespace s3 = Aws::S3::Model;
using SdkClient = Aws::S3::S3Client;
using SdkError = Aws::Client::AWSError<Aws::Client::CoreErrors>;

constexpr std::string_view kScheme = "s3://";
constexpr const char* kSha256Note = "sha256";
constexpr const char* kObjectType = "application/octet-stream";
constexpr int64_t kMaxReply = int64_t{16} << 20U;
constexpr int64_t kMaxObject = int64_t{1} << 46U;  // more than 10,000 parts of 5 GiB

struct Diagnosis {
  ErrorKind kind;
  std::string_view way_out;
};

Diagnosis diagnose(const SdkError& error) {
  const std::string& code = error.GetExceptionName();
  const int status = static_cast<int>(error.GetResponseCode());  // negative if there was none
  const auto is_one_of = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::contains(codes, code);
  };
  if (error.GetErrorType() == Aws::Client::CoreErrors::NETWORK_CONNECTION) {
    const std::string& message = error.GetMessage();
    if (message.starts_with("curlCode: 60,") || message.starts_with("curlCode: 77,")) {
      return {ErrorKind::Invalid, "set SSL_CERT_FILE to the authority that signed its certificate"};
    }
    return {ErrorKind::Unavailable, "check that the store is running, and AWS_ENDPOINT_URL"};
  }
  if (code == "NoSuchBucket") return {ErrorKind::Invalid, "create the bucket first"};
  // The answer to a HEAD has no body, and so no code.
  const bool is_bare_404 = status == 404 && error.GetMessage() == "No response body.";
  if (is_bare_404 || is_one_of({"NoSuchKey", "NoSuchUpload"})) {
    return {ErrorKind::NotFound, "it is not there"};
  }
  if (status == 412) return {ErrorKind::NotFound, "it was replaced meanwhile"};
  if (is_one_of({"ExpiredToken", "TokenRefreshRequired"})) {
    return {ErrorKind::Unavailable, "renew the credentials"};
  }
  if (code == "RequestTimeTooSkewed") return {ErrorKind::Denied, "set this machine's clock"};
  if (status == 401 || status == 403) {
    return {ErrorKind::Denied, "check the credentials, and their rights on the bucket"};
  }
  if (code == "Xml Parse Error") {
    return {ErrorKind::Invalid, "it does not answer as S3 does, so check AWS_ENDPOINT_URL"};
  }
  if (status < 300 || status >= 500 || status == 408 || status == 429 ||
      is_one_of({"RequestTimeout", "IncompleteBody", "XAmzContentSHA256Mismatch",
                 "OperationAborted", "ConditionalRequestConflict"})) {
    return {ErrorKind::Unavailable, "check the store's health and free space"};
  }
  return {ErrorKind::Invalid, "check AWS_ENDPOINT_URL and AWS_REGION"};
}

// The SDK's own rule gives up on codes that it does not know, such as MinIO's while it starts.
class RetryByKind final : public Aws::Client::DefaultRetryStrategy {
 public:
  using DefaultRetryStrategy::DefaultRetryStrategy;

  bool ShouldRetry(const SdkError& error, long retries) const override {
    return retries < m_maxRetries && is_retryable(diagnose(error).kind) &&
           error.GetErrorType() != Aws::Client::CoreErrors::USER_CANCELLED;
  }
};

// S3 answers a completion with 200 before it knows the outcome, and puts that in the body. The SDK
// looks only for an error there, and would take an empty body for a success.
class CheckedCompletion final : public s3::CompleteMultipartUploadRequest {
 public:
  bool HasEmbeddedError(Aws::IOStream& body,
                        const Aws::Http::HeaderValueCollection& /*headers*/) const override {
    const std::string text(std::istreambuf_iterator<char>(body), {});
    body.seekg(0);
    return !text.contains("MultipartUploadResult");
  }
};

// An exception must not pass through the SDK, so a key is fetched before each request.
class LatestKey final : public Aws::Auth::AWSCredentialsProvider {
 public:
  void refresh() {
    AwsKey key = credentials_.key();
    const std::scoped_lock lock(mutex_);
    key_ = std::move(key);
  }

  Aws::Auth::AWSCredentials GetAWSCredentials() override {
    const std::scoped_lock lock(mutex_);
    return {key_.id, key_.secret, key_.session_token};
  }

 private:
  AwsCredentials credentials_;
  std::mutex mutex_;
  AwsKey key_;
};

template <typename Action>
auto unless_missing(const Action& action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound) throw;
    return std::nullopt;
  }
}

// Consoles mark a folder with an object whose name ends in a slash, and that has no path.
std::optional<std::string> path_below(std::string_view prefix, const std::string& key) {
  if (!key.starts_with(prefix) || !stays_inside(key.substr(prefix.size()))) return std::nullopt;
  return key.substr(prefix.size());
}

Time time_of(const Aws::Utils::DateTime& time) {
  return Time(std::chrono::milliseconds(time.Millis()));
}

// Its body goes into a buffer that is sized once, since several parts are in memory at a time.
s3::GetObjectRequest get_request(uint64_t expected_bytes) {
  s3::GetObjectRequest request;
  request.SetResponseStreamFactory([expected_bytes] {
    std::string buffer;
    buffer.reserve(expected_bytes);
    return Aws::New<std::stringstream>("GetObject", std::move(buffer));
  });
  return request;
}

// Takes the buffer of a `get_request`.
std::string body_of(const s3::GetObjectResult& result) {
  return std::move(dynamic_cast<std::stringstream&>(result.GetBody())).str();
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

class S3Client::Sdk {
 public:
  Sdk(std::string_view location, Seconds backoff)
      : where_(parse_s3_location(location)),
        backoff_(std::chrono::round<std::chrono::milliseconds>(backoff)),
        configuration_(aws_configuration("s3")) {
    configuration_.useVirtualAddressing = configuration_.endpointOverride.empty();
    // Every store checks the SHA-256 in a signature, but many refuse the SDK's newer checksums.
    configuration_.payloadSigningPolicy =
        Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Always;
    configuration_.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                                     Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  }

  std::string key_of(std::string_view path) const { return where_.prefix + std::string(path); }

  std::string location_of(std::string_view path) const {
    return fmt::format("{}{}/{}", kScheme, where_.bucket, key_of(path));
  }

  [[noreturn]] void fail_as_not_s3() const {
    fail(ErrorKind::Invalid, "the store of {} does not answer as S3 does; check AWS_ENDPOINT_URL",
         location_of(""));
  }

  uint64_t checked_size(int64_t bytes) const {
    if (bytes < 0 || bytes > kMaxObject) fail_as_not_s3();
    return bytes;
  }

  // Fills in the bucket and the key, and returns the operation's result. `body` is the request's.
  template <typename Operation, typename Request>
  auto send(Operation operation, Request request, const std::string& path,
            const S3Effort& effort = {}, FilePartStream* body = nullptr) {
    request.SetBucket(where_.bucket);
    if constexpr (requires { request.SetKey(path); }) request.SetKey(key_of(path));
    int64_t received = 0;
    request.SetRequestSignedHandler([&](const auto&) { received = 0; });
    request.SetDataReceivedEventHandler([&](auto*, auto*, int64_t bytes) { received += bytes; });
    const auto has_body_failed = [&] { return body != nullptr && body->failure(); };
    request.SetContinueRequestHandler([&](auto*) {
      return received <= kMaxReply && !effort.stop.stop_requested() && !has_body_failed();
    });

    key_->refresh();
    const std::string region = current_region();
    auto outcome = (client(region, effort.max_tries).*operation)(request);
    if (!outcome.IsSuccess() && follow_region(outcome.GetError(), region)) {
      if (body != nullptr) {
        body->clear();
        body->seekg(0);
      }
      outcome = (client(current_region(), effort.max_tries).*operation)(request);
    }
    if (outcome.IsSuccess()) return outcome.GetResultWithOwnership();
    if (has_body_failed()) std::rethrow_exception(body->failure());
    if (effort.stop.stop_requested()) fail(ErrorKind::Unavailable, "the transfer was stopped");
    if (received > kMaxReply) {
      fail(ErrorKind::Invalid, "the answer for {} is longer than {}; let Range pass any proxy",
           location_of(path), format_bytes(kMaxReply));
    }
    fail_with(outcome.GetError(), request.GetServiceRequestName(), path);
  }

 private:
  [[noreturn]] void fail_with(const SdkError& error, std::string_view operation,
                              std::string_view path) const {
    const int status = static_cast<int>(error.GetResponseCode());
    const std::string said =
        fmt::format("{} {} {}", status > 0 ? std::to_string(status) : "",
                    excerpt(error.GetExceptionName()), excerpt(error.GetMessage(), 200));
    const auto [kind, way_out] = diagnose(error);
    fail(kind, "{} of {} failed ({}); {}", operation, location_of(path), trim(said), way_out);
  }

  std::string current_region() {
    const std::scoped_lock lock(mutex_);
    return configuration_.region;
  }

  // Whether the store named another region than the one that was asked.
  bool follow_region(const SdkError& error, std::string_view asked) {
    const std::string named = Aws::Client::S3ErrorMarshaller().ExtractRegion(error);
    if (!Aws::Utils::IsValidDnsLabel(named) || named == asked) return false;
    const std::scoped_lock lock(mutex_);
    configuration_.region = named;
    return true;
  }

  // One of the SDK's clients has one region and one rule for trying again.
  const SdkClient& client(const std::string& region, int max_tries) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<SdkClient>& client = clients_[{region, max_tries}];
    if (!client) {
      Aws::S3::S3ClientConfiguration configuration = configuration_;
      configuration.region = region;
      configuration.retryStrategy = std::make_shared<RetryByKind>(max_tries - 1, backoff_.count());
      client = std::make_unique<SdkClient>(key_, nullptr, configuration);
    }
    return *client;
  }

  const S3Location where_;
  const std::chrono::milliseconds backoff_;
  std::mutex mutex_;
  Aws::S3::S3ClientConfiguration configuration_;
  const std::shared_ptr<LatestKey> key_ = std::make_shared<LatestKey>();
  std::map<std::pair<std::string, int>, std::unique_ptr<SdkClient>> clients_;
};

S3Client::S3Client(std::string_view location, Seconds backoff)
    : sdk_(std::make_unique<Sdk>(location, backoff)) {}

S3Client::~S3Client() = default;

std::string S3Client::location_of(std::string_view path) const { return sdk_->location_of(path); }

std::optional<S3Object> S3Client::look_at(const std::string& path) const {
  return unless_missing([&] {
    const auto head = sdk_->send(&SdkClient::HeadObject, s3::HeadObjectRequest(), path);
    auto notes = head.GetMetadata();
    return S3Object{.file = {.name = path, .bytes = sdk_->checked_size(head.GetContentLength())},
                    .etag = head.GetETag(),
                    .sha256 = notes[kSha256Note]};
  });
}

std::optional<std::string> S3Client::read(const std::string& path) const {
  return unless_missing(
      [&] { return body_of(sdk_->send(&SdkClient::GetObject, get_request(0), path)); });
}

std::string S3Client::read_part(const S3Object& object, Part part, const S3Effort& effort) const {
  s3::GetObjectRequest request = get_request(part.bytes);
  if (!object.etag.empty()) request.SetIfMatch(object.etag);
  if (part.bytes != object.file.bytes) {
    request.SetRange(fmt::format("bytes={}-{}", part.offset, part.offset + part.bytes - 1));
  }
  return body_of(sdk_->send(&SdkClient::GetObject, std::move(request), object.file.name, effort));
}

std::vector<S3Object> S3Client::list(std::string_view folder) const {
  const std::string prefix = sdk_->key_of(folder) + (folder.empty() ? "" : "/");
  s3::ListObjectsV2Request request;
  request.SetPrefix(prefix);
  std::vector<S3Object> objects;
  std::set<std::string> tokens;  // one that came twice would lead round in a circle
  do {
    const auto page = sdk_->send(&SdkClient::ListObjectsV2, request, std::string(folder));
    // The SDK reads any other XML as a listing of nothing.
    if (page.GetName().empty() || !tokens.insert(page.GetNextContinuationToken()).second) {
      sdk_->fail_as_not_s3();
    }
    for (const s3::Object& entry : page.GetContents()) {
      const std::optional<std::string> path = path_below(prefix, entry.GetKey());
      if (!path) continue;
      objects.push_back(
          {.file = {*path, sdk_->checked_size(entry.GetSize()), time_of(entry.GetLastModified())},
           .etag = entry.GetETag()});
    }
    request.SetContinuationToken(page.GetNextContinuationToken());
  } while (!request.GetContinuationToken().empty());
  std::ranges::sort(objects, {}, [](const S3Object& object) { return object.file.name; });
  return objects;
}

void S3Client::remove(const std::string& path, const S3Effort& effort) const {
  unless_missing([&] {
    return sdk_->send(&SdkClient::DeleteObject, s3::DeleteObjectRequest(), path, effort);
  });
}

void S3Client::put(const File& file, const std::string& path, const std::string& sha256,
                   const S3Effort& effort) const {
  s3::PutObjectRequest request;
  request.SetContentType(kObjectType);
  request.AddMetadata(kSha256Note, sha256);
  const auto body = std::make_shared<FilePartStream>(file, 0, file.size());
  request.SetBody(body);
  sdk_->send(&SdkClient::PutObject, std::move(request), path, effort, body.get());
}

MultipartUpload S3Client::begin_upload(const std::string& path, const std::string& sha256) const {
  s3::CreateMultipartUploadRequest request;
  request.SetContentType(kObjectType);
  request.AddMetadata(kSha256Note, sha256);
  const auto begun = sdk_->send(&SdkClient::CreateMultipartUpload, std::move(request), path);
  if (begun.GetUploadId().empty()) sdk_->fail_as_not_s3();
  return {.path = path, .id = begun.GetUploadId()};
}

std::string S3Client::upload_part(const MultipartUpload& upload, int number, const File& file,
                                  Part part, const S3Effort& effort) const {
  s3::UploadPartRequest request;
  request.SetUploadId(upload.id);
  request.SetPartNumber(number);
  const auto body = std::make_shared<FilePartStream>(file, part.offset, part.bytes);
  request.SetBody(body);
  return sdk_->send(&SdkClient::UploadPart, std::move(request), upload.path, effort, body.get())
      .GetETag();
}

void S3Client::complete_upload(const MultipartUpload& upload, const std::vector<std::string>& etags,
                               const S3Effort& effort) const {
  s3::CompletedMultipartUpload parts;
  for (int number = 0; const std::string& etag : etags) {
    parts.AddParts(s3::CompletedPart().WithPartNumber(++number).WithETag(etag));
  }
  CheckedCompletion request;
  request.SetUploadId(upload.id);
  request.SetMultipartUpload(std::move(parts));
  sdk_->send(&SdkClient::CompleteMultipartUpload, std::move(request), upload.path, effort);
}

void S3Client::abort_upload(const MultipartUpload& upload, const S3Effort& effort) const {
  s3::AbortMultipartUploadRequest request;
  request.SetUploadId(upload.id);
  unless_missing(
      [&] { return sdk_->send(&SdkClient::AbortMultipartUpload, request, upload.path, effort); });
}

std::vector<MultipartUpload> S3Client::unfinished_uploads() const {
  const std::string prefix = sdk_->key_of("");
  const auto page = sdk_->send(&SdkClient::ListMultipartUploads,
                               s3::ListMultipartUploadsRequest().WithPrefix(prefix), "");
  std::vector<MultipartUpload> uploads;
  for (const s3::MultipartUpload& entry : page.GetUploads()) {
    const std::optional<std::string> path = path_below(prefix, entry.GetKey());
    // Without an id, the request that aborts an upload is much like one that deletes the object.
    if (!path || entry.GetUploadId().empty() || !entry.InitiatedHasBeenSet()) continue;
    uploads.push_back({*path, entry.GetUploadId(), time_of(entry.GetInitiated())});
  }
  return uploads;
}

}  // namespace paddock::artifacts
