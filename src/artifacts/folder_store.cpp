#include <algorithm>

#include "artifacts/artifact_store.h"
#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"

namespace paddock::artifacts {
namespace {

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
    } catch (const Error& error) {
      log::warning("the artifact in {} cannot be used: {}", folder.string(), error.what());
      return std::nullopt;
    }
  }

  std::string put(const Path& folder) override {
    const Manifest manifest = read_manifest(folder);
    verify_files(folder, manifest, Check::Hashes);
    std::string key = reuse_key(manifest.recipe);
    const File lock = take_turn();
    discard(key);
    move_into_place(folder, folder_of(key));
    return key;
  }

  void remove(std::string_view key) override {
    const File lock = take_turn();
    discard(key);
  }

  std::string location(std::string_view key) const override { return folder_of(key).string(); }

 private:
  Path folder_of(std::string_view key) const {
    if (key.empty() || key.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
      fail(ErrorKind::Internal, "'{}' is not an artifact's key", excerpt(key));
    }
    return root_ / key;
  }

  File take_turn() const {
    File lock(root_ / ".lock", File::Mode::Update);
    lock.lock();
    return lock;
  }

  // The rename comes first so that a crash never leaves half an artifact under its key. A worker
  // that has the files open keeps them.
  void discard(std::string_view key) const {
    const Path bin = root_ / ".discarded";
    std::filesystem::remove_all(bin);
    if (!std::filesystem::exists(folder_of(key))) return;
    move_into_place(folder_of(key), bin);
    std::filesystem::remove_all(bin);
  }

  Path root_;
};

}  // namespace

std::unique_ptr<ArtifactStore> open_folder_store(const Path& root) {
  return std::make_unique<FolderStore>(root);
}

}  // namespace paddock::artifacts
