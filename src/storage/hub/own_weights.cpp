#include "storage/hub/own_weights.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "storage/hub/names.h"

namespace paddock::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRepoPrefix = "models--";

// A receipt is empty during the download and then holds the blob's stamp. Its own time is that of
// the last use.
Path receipts_of(const RepoCache& cache) { return cache.root() / ".paddock"; }

std::string stamp_of(const Path& blob) {
  return fmt::format("{} {}", fs::file_size(blob),
                     fs::last_write_time(blob).time_since_epoch().count());
}

// The blob or its unfinished download, if the receipt covers it.
std::optional<Path> own_file(const RepoCache& cache, std::string_view hash) {
  const Path receipt = receipts_of(cache) / hash;
  if (!fs::is_regular_file(receipt)) return std::nullopt;
  const std::string stamp = read_file(receipt);
  const Path file = stamp.empty() ? cache.partial(hash) : cache.blob(hash);
  const bool is_ours = fs::is_regular_file(file) && (stamp.empty() || stamp == stamp_of(file));
  return is_ours ? std::optional(file) : std::nullopt;
}

std::optional<FileLock> lock_if_free(const RepoCache& cache, std::string_view name) {
  make_folder(cache.lock(name).parent_path());
  return FileLock::try_take(cache.lock(name), FileLock::Kind::Exclusive);
}

constexpr std::string_view kUseLock = "paddock";

void remove_links_to(const RepoCache& cache, std::string_view hash) {
  std::vector<Path> links;
  std::error_code missing;
  for (const auto& entry : fs::recursive_directory_iterator(cache.root() / "snapshots", missing)) {
    if (entry.is_symlink() && fs::read_symlink(entry).filename() == hash) links.push_back(entry);
  }
  for (const Path& link : links) fs::remove(link);
}

}  // namespace

void begin_receipt(const RepoCache& cache, std::string_view hash) {
  if (fs::exists(cache.partial(hash))) return;
  make_folder(receipts_of(cache));
  write_file(receipts_of(cache) / hash, "");
}

void finish_receipt(const RepoCache& cache, std::string_view hash) {
  const Path receipt = receipts_of(cache) / hash;
  if (fs::exists(receipt) && fs::is_empty(receipt)) write_file(receipt, stamp_of(cache.blob(hash)));
}

void note_use(const RepoCache& cache, std::string_view hash) {
  std::error_code not_ours;
  fs::last_write_time(receipts_of(cache) / hash, fs::file_time_type::clock::now(), not_ours);
}

std::optional<FileLock> keep_weights(const RepoCache& cache) try {
  make_folder(cache.lock(kUseLock).parent_path());
  return FileLock::take(cache.lock(kUseLock), FileLock::Kind::Shared, {});
} catch (const Error&) {
  return std::nullopt;
}

std::vector<OwnWeights> list_own_weights(const Path& cache) {
  std::vector<OwnWeights> found;
  std::error_code missing;
  for (const auto& folder : fs::directory_iterator(cache, missing)) {
    const std::string name = folder.path().filename();
    if (!name.starts_with(kRepoPrefix)) continue;
    const std::string repo = replace_all(name.substr(kRepoPrefix.size()), "--", "/");
    const RepoCache own(cache, repo);
    for (const auto& receipt : fs::directory_iterator(receipts_of(own), missing)) {
      const std::string hash = receipt.path().filename();
      try {
        const std::optional<Path> file = is_hash(hash) ? own_file(own, hash) : std::nullopt;
        if (file) found.push_back({repo, hash, fs::file_size(*file), receipt.last_write_time()});
      } catch (const std::runtime_error&) {
        continue;  // it is being finished or removed just now
      }
    }
  }
  std::ranges::sort(found, {}, &OwnWeights::last_used);
  return found;
}

bool is_in_use(const Path& cache, const OwnWeights& weights) {
  return !lock_if_free(RepoCache(cache, weights.repo), kUseLock);
}

bool remove_own_weights(const Path& cache, const OwnWeights& weights) {
  const RepoCache own(cache, weights.repo);
  const std::optional<FileLock> unused = lock_if_free(own, kUseLock);
  const std::optional<FileLock> not_arriving = lock_if_free(own, weights.hash);
  if (!unused || !not_arriving) return false;
  const std::optional<Path> file = own_file(own, weights.hash);
  if (!file) return false;
  if (*file == own.blob(weights.hash)) remove_links_to(own, weights.hash);
  fs::remove(*file);
  fs::remove(receipts_of(own) / weights.hash);
  return true;
}

}  // namespace paddock::hub
