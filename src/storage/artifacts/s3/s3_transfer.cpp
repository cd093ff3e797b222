#include "storage/artifacts/s3/s3_transfer.h"

#include <algorithm>
#include <mutex>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/log.h"
#include "base/rounding.h"
#include "base/thread_pool.h"
#include "storage/artifacts/artifact_store.h"

namespace paddock::artifacts {
namespace {

constexpr uint64_t kUsualPartBytes = uint64_t{8} << 20U;
constexpr uint64_t kMaxParts = 10'000;
constexpr size_t kPartsAtOnce = 8;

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

// Tidying up must not hide the failure that led to it.
void try_to_abort(const S3Client& client, const MultipartUpload& upload) {
  try {
    client.abort_upload(upload, {.max_tries = 2});
  } catch (const Error& error) {
    log::warning("the parts of an unfinished upload stay behind: {}", error.what());
  }
}

// Returns their ETags.
std::vector<std::string> send_parts(const S3Client& client, const File& file,
                                    const MultipartUpload& upload, const Watch& watch) {
  const std::vector<Part> parts = plan_parts(file.size());
  std::vector<std::string> etags(parts.size());
  std::mutex reporting;
  uint64_t done = 0;
  in_parallel(parts.size(), watch.stop, [&](size_t index, const std::stop_token& stop) {
    const int number = static_cast<int>(index) + 1;
    etags[index] = client.upload_part(upload, number, file, parts[index], {stop});
    const std::scoped_lock lock(reporting);
    watch.on_progress(done += parts[index].bytes, file.size());
  });
  return etags;
}

void upload_in_parts(const S3Client& client, const File& file, const std::string& path,
                     const std::string& sha256, const Watch& watch) {
  const MultipartUpload upload = client.begin_upload(path, sha256);
  try {
    client.complete_upload(upload, send_parts(client, file, upload, watch), {watch.stop});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound) {
      try_to_abort(client, upload);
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
  const std::string bytes = client.read_part(object, part, {stop});
  if (bytes.size() > part.bytes) {
    fail(ErrorKind::Invalid, "more of {} came than was asked for; let Range pass any proxy",
         location);
  }
  if (bytes.size() < part.bytes) {
    fail(ErrorKind::Unavailable, "{} came cut short; try again", location);
  }
  file.write_at(part.offset, std::as_bytes(std::span(bytes)));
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
  client.put(file, path, sha256, {watch.stop});
  watch.on_progress(file.size(), file.size());
}

void download_file(const S3Client& client, const S3Object& object, const Path& to) {
  File file(to, File::Mode::Replace);
  const uint64_t bytes = object.file.bytes;
  // Each part passes through memory, so these do not grow as those of an upload must.
  in_parallel(divide_up(bytes, kUsualPartBytes), {},
              [&](size_t index, const std::stop_token& stop) {
                const uint64_t offset = index * kUsualPartBytes;
                download_part(client, object, {offset, std::min(kUsualPartBytes, bytes - offset)},
                              file, stop);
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
    client.remove(folder + "/" + objects[index].file.name, {stop});
  });
}

// One page has up to 1,000, and the next call finds any others.
void abort_uploads_before(const S3Client& client, Time cutoff) {
  for (const MultipartUpload& upload : client.unfinished_uploads()) {
    if (upload.begun < cutoff && is_ours(upload.path)) try_to_abort(client, upload);
  }
}

}  // namespace paddock::artifacts
