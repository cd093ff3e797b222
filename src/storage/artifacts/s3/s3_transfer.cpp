#include "storage/artifacts/s3/s3_transfer.h"

#include <algorithm>
#include <mutex>

#include "base/crypto/hash.h"
#include "base/log.h"
#include "base/net/url.h"
#include "base/rounding.h"
#include "base/thread_pool.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/s3/aws_xml.h"

namespace paddock::artifacts {
namespace {

constexpr uint64_t kUsualPartBytes = uint64_t{8} << 20U;
constexpr uint64_t kMaxParts = 10'000;
constexpr size_t kPartsAtOnce = 8;
constexpr size_t kBufferBytes = size_t{1} << 18U;

using Step = std::function<void(size_t index, const std::stop_token& stop)>;

// The first failure stops the others, and is the one that is thrown.
void in_parallel(size_t count, const std::stop_token& stop, const Step& step) {
  std::stop_source ending;
  const std::stop_callback pass_on(stop, [&] { ending.request_stop(); });
  ThreadPool threads(static_cast<int>(std::clamp<size_t>(count, 1, kPartsAtOnce)));
  threads.for_each(count, [&](size_t index, int) {
    try {
      if (!ending.stop_requested()) step(index, ending.get_token());
    } catch (...) {
      if (ending.request_stop()) throw;
    }
  });
  if (stop.stop_requested()) fail(ErrorKind::Unavailable, "the transfer was stopped");
}

// Reading the part twice, first for its hash, spares holding it in memory.
S3Call put_call(const File& file, Part part, const std::string& path, const std::stop_token& stop) {
  const auto read_at = [&file, part](uint64_t offset, std::span<std::byte> buffer) {
    const size_t wanted = std::min<uint64_t>(buffer.size(), part.bytes - offset);
    if (file.read_at(part.offset + offset, buffer.first(wanted)) < wanted) {
      fail(ErrorKind::Invalid, "{} changed while it was being stored", file.path().string());
    }
    return wanted;
  };
  Hasher hasher;
  std::vector<std::byte> buffer(kBufferBytes);
  for (uint64_t done = 0; done < part.bytes; done += kBufferBytes) {
    hasher.update(std::span(buffer).first(read_at(done, buffer)));
  }
  return {.method = "PUT",
          .path = path,
          .body_source = {part.bytes, read_at},
          .source_sha256 = hasher.finish(),
          .stop = stop};
}

http::Headers object_headers(const std::string& sha256) {
  return {{"Content-Type", "application/octet-stream"},
          {std::string(S3Client::kSha256Header), sha256}};
}

// Tidying up must not hide the failure that led to it.
void abort_upload(const S3Client& client, const std::string& path, const std::string& id) {
  try {
    client.send_if_found({.method = "DELETE",
                          .path = path,
                          .query = "uploadId=" + escape_url_part(id),
                          .max_tries = 2});
  } catch (const Error& error) {
    log::warning("the parts of an unfinished upload stay behind: {}", error.what());
  }
}

// Returns the body of the request that joins them.
std::string send_parts(const S3Client& client, const File& file, const std::string& path,
                       const std::string& id, const Watch& watch) {
  const std::vector<Part> parts = plan_parts(file.size());
  std::vector<std::string> etags(parts.size());
  std::mutex reporting;
  uint64_t done = 0;
  in_parallel(parts.size(), watch.stop, [&](size_t index, const std::stop_token& stop) {
    S3Call call = put_call(file, parts[index], path, stop);
    call.query = fmt::format("partNumber={}&uploadId={}", index + 1, escape_url_part(id));
    etags[index] = client.send(call).header("ETag").value_or("");
    const std::scoped_lock lock(reporting);
    watch.on_progress(done += parts[index].bytes, file.size());
  });
  std::string listing;
  for (size_t index = 0; index < parts.size(); ++index) {
    listing += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", index + 1,
                           escape_xml(etags[index]));
  }
  return fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", listing);
}

void upload_in_parts(const S3Client& client, const File& file, const std::string& path,
                     const std::string& sha256, const Watch& watch) {
  const http::Response begun = client.send(
      {.method = "POST", .path = path, .query = "uploads=", .headers = object_headers(sha256)});
  const std::string id = xml_text(begun.body, "UploadId");
  if (id.empty()) {
    fail(ErrorKind::Invalid, "the upload of {} was given no id; check AWS_ENDPOINT_URL",
         client.location_of(path));
  }
  try {
    client.send({.method = "POST",
                 .path = path,
                 .query = "uploadId=" + escape_url_part(id),
                 .headers = {{"Content-Type", "application/xml"}},
                 .body = send_parts(client, file, path, id, watch),
                 .stop = watch.stop});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound) {
      abort_upload(client, path, id);
      throw;
    }
    // The upload is also gone if an earlier try completed it and only the answer was lost.
    const std::optional<S3Object> there = client.look_at(path);
    if (!there || there->sha256 != sha256) fail(ErrorKind::Unavailable, "{}", error.what());
  }
}

void download_part(const S3Client& client, const S3Object& object, Part part, File& file,
                   const std::stop_token& stop) {
  const std::string location = client.location_of(object.file.name);
  S3Call call{.path = object.file.name, .stop = stop};
  if (!object.etag.empty()) call.headers.emplace_back("If-Match", object.etag);
  if (part.bytes != object.file.bytes) {
    call.headers.emplace_back(
        "Range", fmt::format("bytes={}-{}", part.offset, part.offset + part.bytes - 1));
  }
  uint64_t received = 0;
  call.receiver.on_head = [&](const http::Response& head) {
    received = 0;
    return head.ok();
  };
  call.receiver.on_data = [&](std::string_view bytes) {
    if (received + bytes.size() > part.bytes) {
      fail(ErrorKind::Invalid, "more of {} came than was asked for; let Range pass any proxy",
           location);
    }
    file.write_at(part.offset + received, std::as_bytes(std::span(bytes)));
    received += bytes.size();
    return true;
  };
  client.send(call);
  if (received < part.bytes) fail(ErrorKind::Unavailable, "{} came cut short; try again", location);
}

// Other programs may write under the same prefix.
bool is_ours(std::string_view path) {
  const std::string_view folder = path.substr(0, path.find('/'));
  return is_key(folder) || folder == "uploads" || folder == "sources" || folder == "tokenizers";
}

}  // namespace

std::vector<Part> plan_parts(uint64_t bytes) {
  const uint64_t size = std::max<uint64_t>(kUsualPartBytes, divide_up(bytes, kMaxParts));
  std::vector<Part> parts;
  for (uint64_t offset = 0; offset < bytes || parts.empty(); offset += size) {
    parts.push_back({offset, std::min(size, bytes - offset)});
  }
  return parts;
}

void upload_file(const S3Client& client, const Path& from, const std::string& path,
                 const std::string& sha256, const Watch& watch) {
  const File file(from, File::Mode::Read);
  if (file.size() > kUsualPartBytes) return upload_in_parts(client, file, path, sha256, watch);
  S3Call call = put_call(file, {0, file.size()}, path, watch.stop);
  call.headers = object_headers(sha256);
  client.send(call);
  watch.on_progress(file.size(), file.size());
}

void download_file(const S3Client& client, const S3Object& object, const Path& to) {
  File file(to, File::Mode::Replace);
  const std::vector<Part> parts = plan_parts(object.file.bytes);
  in_parallel(parts.size(), {}, [&](size_t index, const std::stop_token& stop) {
    download_part(client, object, parts[index], file, stop);
  });
  if (!object.sha256.empty() && sha256_of_file(to) != object.sha256) {
    fail(ErrorKind::Invalid, "{} is damaged: it does not match its SHA-256; store it again",
         client.location_of(object.file.name));
  }
  file.sync();
}

void remove_objects(const S3Client& client, const std::string& folder) {
  const std::vector<S3Object> objects = client.list(folder);
  in_parallel(objects.size(), {}, [&](size_t index, const std::stop_token& stop) {
    client.send_if_found(
        {.method = "DELETE", .path = folder + "/" + objects[index].file.name, .stop = stop});
  });
}

// One page has up to 1,000, and the next call finds any others.
void abort_uploads_before(const S3Client& client, Time cutoff) {
  const std::string prefix = client.key_of("");
  const std::string page =
      client.send({.query = "uploads=&prefix=" + escape_url_part(prefix)}).body;
  for (const UnfinishedUpload& upload : read_unfinished_uploads(page, prefix)) {
    if (upload.begun < cutoff && is_ours(upload.path)) abort_upload(client, upload.path, upload.id);
  }
}

}  // namespace paddock::artifacts
