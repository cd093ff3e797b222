#include "storage/hub/download.h"

#include <exception>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "base/os/disk.h"
#include "base/strings.h"
#include "storage/hub/listing.h"
#include "storage/hub/names.h"
#include "storage/hub/own_weights.h"

namespace paddock::hub {
namespace {

uint64_t size_or_zero(const Path& path) {
  std::error_code missing;
  const uint64_t size = std::filesystem::file_size(path, missing);
  return missing ? 0 : size;
}

// One file on its way into `<blob>.incomplete`. A size of 0 may mean that it is not known.
class Transfer {
 public:
  Transfer(const Connection& hub, std::string url, ModelFile file, const Path& partial,
           const Progress& progress)
      : hub_(hub),
        url_(std::move(url)),
        file_(std::move(file)),
        partial_(partial, File::Mode::Update),
        progress_(progress),
        received_(partial_.size()) {}

  // The partial file of an earlier run may be corrupt, so a hash mismatch restarts the download
  // once.
  void run() {
    for (int round = 0; round < 2; ++round) {
      receive_all();
      if (matches()) return partial_.sync();
      restart();
    }
    std::filesystem::remove(partial_.path());
    fail(ErrorKind::Unavailable,
         "{} arrived twice with the wrong size or hash, so it was discarded; something between "
         "here and the hub changes it: check HF_ENDPOINT and any proxy",
         file_.name);
  }

 private:
  void receive_all() {
    uint64_t furthest = received_;
    for (int failures = 0; file_.size == 0 || received_ < file_.size;) {
      Exchange answer = receive_more();
      const int status = answer.response.status;
      if (status == 416) return;  // there is no more
      if (answer.response.ok()) {
        if (received_ >= file_.size) return;
        answer = {.breakage = fmt::format("{} ended early", file_.name)};
      }
      if (!answer.is_transient()) hub_.refuse(answer, file_.name);
      failures = received_ > furthest ? 1 : failures + 1;
      furthest = std::max(furthest, received_);
      hub_.wait_to_retry(answer, failures);
    }
  }

  // Always starts at the hub, so that a signed address is fresh.
  Exchange receive_more() {
    http::Headers headers;
    if (received_ > 0) headers.emplace_back("Range", fmt::format("bytes={}-", received_));
    // A failure on our side, such as a full disk, must not pass for the network's.
    std::exception_ptr own_failure;
    const http::Receiver receiver{
        .on_head = [&](const http::Response& head) { return accept(head); },
        .on_data =
            [&](std::string_view bytes) {
              try {
                return write(bytes);
              } catch (...) {
                own_failure = std::current_exception();
                return false;
              }
            }};
    Exchange answer = hub_.exchange("GET", url_, headers, &receiver);
    if (own_failure) std::rethrow_exception(own_failure);
    return answer;
  }

  bool accept(const http::Response& head) {
    if (head.header("X-Linked-Etag") && file_.hash.size() != kSha256Digits) {
      if (std::string hash = hash_in(head); !hash.empty()) file_.hash = std::move(hash);
    }
    if (!head.ok()) return false;
    const std::string range = head.header("Content-Range").value_or("");
    if (head.status != 206 || range.starts_with("bytes 0-")) restart();
    return true;
  }

  bool write(std::string_view bytes) {
    partial_.write_at(received_, std::as_bytes(std::span(bytes)));
    received_ += bytes.size();
    report();
    return file_.size == 0 || received_ <= file_.size;
  }

  void restart() {
    partial_.resize(0);
    received_ = 0;
  }

  bool matches() const {
    if (file_.size != 0 && received_ != file_.size) return false;
    if (file_.hash.empty()) return true;
    const bool is_git_blob = file_.hash.size() == kSha1Digits;
    Hasher hasher(is_git_blob ? Hasher::Algorithm::Sha1 : Hasher::Algorithm::Sha256);
    if (is_git_blob) hasher.update(fmt::format("blob {}{}", received_, '\0'));
    hasher.update_from_file(partial_.path(), [&](uint64_t) { report(); });
    return hasher.finish() == file_.hash;
  }

  void report() const {
    hub_.check_stop();
    if (progress_) progress_(received_, std::max(file_.size, received_));
  }

  const Connection& hub_;
  std::string url_;
  ModelFile file_;
  File partial_;
  const Progress& progress_;
  uint64_t received_;
};

void check_room(const ModelFile& file, const Path& partial) {
  const uint64_t free = disk_of(partial.parent_path()).free_bytes;
  const uint64_t needed = file.size - std::min(file.size, size_or_zero(partial));
  if (needed <= free) return;
  fail(ErrorKind::Unavailable,
       "{} needs {} and the disk of {} has {} free; make room, or set HF_HUB_CACHE to another disk",
       file.name, format_bytes(needed), partial.parent_path().string(), format_bytes(free));
}

}  // namespace

bool is_in_place(const ModelFile& file, const Path& path) {
  return std::filesystem::is_regular_file(path) &&
         (file.size == 0 || size_or_zero(path) == file.size);
}

std::string blob_name(std::string_view commit, const ModelFile& file) {
  return file.hash.empty() ? sha256(fmt::format("{}/{}", commit, file.name)) : file.hash;
}

uint64_t bytes_missing(const RepoCache& cache, std::string_view commit, const ModelFile& file) {
  const std::string key = blob_name(commit, file);
  if (is_in_place(file, cache.snapshot(commit) / file.name) || is_in_place(file, cache.blob(key))) {
    return 0;
  }
  return file.size - std::min(file.size, size_or_zero(cache.partial(key)));
}

void download(const Connection& hub, const RepoCache& cache, std::string_view commit,
              const ModelFile& file, const Progress& progress) {
  const std::string key = blob_name(commit, file);
  const Path blob = cache.blob(key);
  const Path partial = cache.partial(key);
  const Path destination = cache.snapshot(commit) / file.name;
  make_folder(blob.parent_path());
  make_folder(cache.lock(key).parent_path());

  File lock(cache.lock(key), File::Mode::Update);
  while (!lock.try_lock()) {
    if (progress) progress(std::min(size_or_zero(partial), file.size), file.size);
    hub.pause(std::chrono::milliseconds(100));
  }
  if (is_in_place(file, destination)) return;
  if (!is_in_place(file, blob)) {
    check_room(file, partial);
    if (file.holds_weights()) begin_receipt(cache, key);
    Transfer(hub, hub.file_url(commit, file.name), file, partial, progress).run();
    move_into_place(partial, blob);
    finish_receipt(cache, key);
  }
  cache.link(key, destination);
}

}  // namespace paddock::hub
