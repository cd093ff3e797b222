#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/format_version.h"
#include "base/log.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/artifacts/file_store.h"

namespace paddock::artifacts {
namespace {

constexpr std::string_view kArriving = ".arriving";
constexpr std::string_view kDiscarded = ".discarded";

class FolderStore final : public ArtifactStore {
 public:
  explicit FolderStore(const Path& root) : root_(std::filesystem::absolute(root)) {
    make_folder(root_);
  }

  std::optional<Manifest> find(std::string_view key) const override {
    const Path folder = folder_of(key);
    if (!std::filesystem::exists(folder)) return std::nullopt;
    try {
      Manifest manifest = read_manifest(folder);
      verify_files(folder, manifest, Check::Sizes);
      return manifest;
    } catch (const NewerFormat& error) {
      throw NewerFormat(fmt::format("{}: {}", folder.string(), error.what()));
    } catch (const Error& error) {
      log::warning("the artifact in {} cannot be used: {}", folder.string(), error.what());
      return std::nullopt;
    }
  }

  std::string put(const Path& folder, const Watch& watch) override {
    std::string key = bring_in(folder, &FileStore::move_in, watch);
    std::filesystem::remove_all(folder);
    return key;
  }

  std::string put_copy(const Path& folder, const Watch& watch) override {
    return bring_in(folder, &FileStore::copy_in, watch);
  }

  void remove(std::string_view key) override {
    const File lock = take_turn();
    discard(key);
  }

  // With the lock, none of it can be a living writer's.
  void remove_leftovers(Time) override {
    const File lock = take_turn();
    for (const std::string_view leftover : {kArriving, kDiscarded}) files_->remove(leftover);
  }

  std::vector<StoredArtifact> list() const override {
    std::vector<StoredArtifact> artifacts;
    for (const auto& entry : std::filesystem::directory_iterator(root_)) {
      StoredArtifact artifact{.key = entry.path().filename()};
      if (!is_key(artifact.key)) continue;
      for (const StoredFile& file : files_->list(artifact.key)) artifact.count(file);
      artifacts.push_back(std::move(artifact));
    }
    std::ranges::sort(artifacts, {}, &StoredArtifact::key);
    return artifacts;
  }

  std::string location(std::string_view key) const override { return folder_of(key).string(); }

 private:
  Path folder_of(std::string_view key) const { return root_ / require_key(key); }

  // The files gather under one name, as they may come from another file system. What a crash leaves
  // there goes with the next to arrive.
  std::string bring_in(const Path& folder, decltype(&FileStore::move_in) bring,
                       const Watch& watch) {
    const Manifest manifest = read_manifest(folder);
    verify_files(folder, manifest, Check::Hashes);
    std::string key = reuse_key(manifest.recipe);
    const File lock = take_turn();
    find(key);  // throws for one that must not be replaced
    files_->remove(kArriving);
    const auto bring_file = [&](std::string_view name) {
      std::invoke(bring, *files_, folder / name, fmt::format("{}/{}", kArriving, name));
    };
    for (uint64_t done = 0; const ArtifactFile& file : manifest.files) {
      if (watch.stop.stop_requested()) fail(ErrorKind::Unavailable, "the transfer was stopped");
      bring_file(file.name);
      watch.on_progress(done += file.bytes, total_bytes(manifest));
    }
    bring_file(kManifestFile);
    discard(key);
    move_into_place(root_ / kArriving, folder_of(key));
    return key;
  }

  File take_turn() const {
    File lock(root_ / ".lock", File::Mode::Update);
    lock.lock();
    return lock;
  }

  // The rename comes first so that a crash never leaves half an artifact under its key. A worker
  // that has the files open keeps them.
  void discard(std::string_view key) const {
    const Path bin = root_ / kDiscarded;
    std::filesystem::remove_all(bin);
    if (!std::filesystem::exists(folder_of(key))) return;
    move_into_place(folder_of(key), bin);
    std::filesystem::remove_all(bin);
  }

  Path root_;
  std::unique_ptr<FileStore> files_ = open_folder_file_store(root_);
};

}  // namespace

std::unique_ptr<ArtifactStore> open_folder_store(const Path& root) {
  return std::make_unique<FolderStore>(root);
}

}  // namespace paddock::artifacts
