#include "storage/hub/cache.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "storage/hub/names.h"

namespace paddock::hub {
namespace {

constexpr int kListingVersion = 1;

// This only saves requests later, so a cache that cannot be written to is not an error.
void remember(const Path& path, std::string_view content) {
  try {
    make_folder(path.parent_path());
    write_file(path, content);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::vector<ModelFile> files_of(const Json& listed) {
  std::vector<ModelFile> files;
  for (const auto& [name, entry] : listed.items()) {
    if (!is_relative_name(name)) {
      fail(ErrorKind::Invalid,
           "the repository lists a file named {:?}, which would lead out of its folder; do not "
           "trust it",
           excerpt(name));
    }
    const std::string hash = entry.value("lfs_sha256", entry.value("blob_id", ""));
    files.push_back({name, entry.value("size", uint64_t{0}), is_hash(hash) ? hash : ""});
  }
  return files;
}

RepoCache::RepoCache(const Path& cache, std::string_view repo)
    : root_(cache / ("models--" + replace_all(repo, "/", "--"))) {}

Path RepoCache::snapshot(std::string_view commit) const { return root_ / "snapshots" / commit; }

Path RepoCache::blob(std::string_view hash) const { return root_ / "blobs" / hash; }

Path RepoCache::partial(std::string_view hash) const { return blob(hash) += ".incomplete"; }

Path RepoCache::lock(std::string_view hash) const {
  return root_.parent_path() / ".locks" / root_.filename() / fmt::format("{}.lock", hash);
}

std::optional<std::string> RepoCache::find_ref(std::string_view revision) const {
  if (is_commit(revision)) return std::string(revision);
  const Path path = root_ / "refs" / revision;
  if (!std::filesystem::is_regular_file(path)) return std::nullopt;
  std::string commit(trim(read_file(path)));
  return is_commit(commit) ? std::optional(std::move(commit)) : std::nullopt;
}

void RepoCache::save_ref(std::string_view revision, std::string_view commit) const {
  if (find_ref(revision) != commit) remember(root_ / "refs" / revision, commit);
}

bool RepoCache::was_public(std::string_view commit) const {
  return std::filesystem::exists(root_ / ".paddock-public" / commit);
}

void RepoCache::note_public(std::string_view commit) const {
  if (!was_public(commit)) remember(root_ / ".paddock-public" / commit, "");
}

// Has a name of our own, since huggingface_hub assumes that a listing under its name is complete.
Path RepoCache::listing_path(std::string_view commit, bool is_complete) const {
  return root_ / "trees" / fmt::format("{}{}.json", commit, is_complete ? "" : ".partial");
}

std::optional<std::vector<ModelFile>> RepoCache::find_listing(std::string_view commit) const {
  for (const bool is_complete : {true, false}) {
    const Path path = listing_path(commit, is_complete);
    if (!std::filesystem::is_regular_file(path)) continue;
    try {
      const Json saved = read_json_file(path);
      if (saved.at("format_version") == kListingVersion) return files_of(saved.at("files"));
    } catch (const std::exception&) {
      continue;  // it is damaged, and the hub can list the files again
    }
  }
  return std::nullopt;
}

void RepoCache::save_listing(std::string_view commit, const Listing& listing) const {
  remember(listing_path(commit, listing.is_complete),
           dump_json({{"format_version", kListingVersion}, {"files", listing.files}}, 1));
}

std::vector<ModelFile> RepoCache::files_present(std::string_view commit) const {
  std::vector<ModelFile> files;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(snapshot(commit), missing)) {
    if (!entry.is_regular_file()) continue;
    files.push_back(
        {entry.path().lexically_relative(snapshot(commit)).string(), entry.file_size()});
  }
  std::ranges::sort(files, {}, &ModelFile::name);
  return files;
}

void RepoCache::link(std::string_view hash, const Path& path) const {
  make_folder(path.parent_path());
  std::error_code error;
  std::filesystem::remove(path, error);
  std::filesystem::create_symlink(blob(hash).lexically_relative(path.parent_path()), path, error);
  // Where there are no links, the snapshot holds the file itself.
  if (error && error != std::errc::file_exists) move_into_place(blob(hash), path);
}

}  // namespace paddock::hub
