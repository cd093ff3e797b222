#include "storage/artifacts/s3/s3_store.h"

#include <nlohmann/json.hpp>

#include "base/crypto/hash.h"
#include "base/format_version.h"
#include "base/log.h"
#include "storage/artifacts/s3/s3_transfer.h"

namespace paddock::artifacts {
namespace {

constexpr int kMaxRounds = 3;

std::string path_of(std::string_view key, std::string_view name) {
  return fmt::format("{}/{}", require_key(key), name);
}

// An artifact exists while its manifest does, so that is written last and removed first.
class S3Store final : public ArtifactStore {
 public:
  explicit S3Store(std::unique_ptr<S3Client> client) : client_(std::move(client)) {}

  std::optional<Manifest> find(std::string_view key) const override {
    std::optional<Manifest> manifest = stored_manifest(key);
    if (!manifest) return std::nullopt;
    for (const ArtifactFile& file : manifest->files) {
      const std::optional<S3Object> object = client_->look_at(path_of(key, file.name));
      if (!object || object->file.bytes != file.bytes ||
          (!object->sha256.empty() && object->sha256 != file.sha256)) {
        log::warning("the artifact in {} cannot be used: {} is missing or is not the manifest's",
                     location(key), file.name);
        return std::nullopt;
      }
    }
    return manifest;
  }

  std::string put(const Path& folder, const Watch& watch) override {
    std::string key = put_copy(folder, watch);
    std::filesystem::remove_all(folder);
    return key;
  }

  // S3 has no locks, so two writers of one key can leave one's manifest with the other's files.
  // Whoever finds that afterwards writes all again.
  std::string put_copy(const Path& folder, const Watch& watch) override {
    const Manifest manifest = read_manifest(folder);
    verify_files(folder, manifest, Check::Hashes);
    std::string key = reuse_key(manifest.recipe);
    for (int round = 0; round < kMaxRounds; ++round) {
      write_objects(folder, manifest, key, watch);
      if (find(key)) return key;
    }
    fail(ErrorKind::Unavailable, "something else keeps changing {}; try again", location(key));
  }

  void remove(std::string_view key) override {
    // Callers hold up the database's writers meanwhile, so a store that is down is not waited for.
    client_->remove(path_of(key, kManifestFile), {.max_tries = 3});
    remove_objects(*client_, require_key(key));
  }

  void remove_leftovers(Time cutoff) override { abort_uploads_before(*client_, cutoff); }

  std::vector<StoredArtifact> list() const override {
    std::vector<StoredArtifact> artifacts;
    for (const S3Object& object : client_->list("")) {
      const std::string key = object.file.name.substr(0, object.file.name.find('/'));
      if (!is_key(key) || key == object.file.name) continue;
      if (artifacts.empty() || artifacts.back().key != key) artifacts.push_back({.key = key});
      artifacts.back().count(object.file);
    }
    return artifacts;
  }

  std::string location(std::string_view key) const override {
    return client_->location_of(require_key(key));
  }

 private:
  std::optional<Manifest> stored_manifest(std::string_view key) const {
    const std::optional<std::string> text = client_->read(path_of(key, kManifestFile));
    if (!text) return std::nullopt;
    try {
      return manifest_from_json(parse_json(*text, kManifestFile));
    } catch (const NewerFormat& error) {
      throw NewerFormat(fmt::format("{}: {}", location(key), error.what()));
    } catch (const Error& error) {
      log::warning("the artifact in {} cannot be used: {}", location(key), error.what());
      return std::nullopt;
    }
  }

  void write_objects(const Path& folder, const Manifest& manifest, std::string_view key,
                     const Watch& watch) {
    const std::string manifest_path = path_of(key, kManifestFile);
    if (const auto old = stored_manifest(key); old && old->files != manifest.files) {
      client_->remove(manifest_path);
    }
    for (uint64_t before = 0; const ArtifactFile& file : manifest.files) {
      const auto on_progress = [&](uint64_t done, uint64_t) {
        watch.on_progress(before + done, total_bytes(manifest));
      };
      upload_file(*client_, folder / file.name, path_of(key, file.name), file.sha256,
                  {on_progress, watch.stop});
      before += file.bytes;
    }
    const Path manifest_file = folder / kManifestFile;
    upload_file(*client_, manifest_file, manifest_path, sha256_of_file(manifest_file),
                {.stop = watch.stop});
  }

  std::unique_ptr<S3Client> client_;
};

}  // namespace

std::unique_ptr<ArtifactStore> open_s3_store(std::unique_ptr<S3Client> client) {
  return std::make_unique<S3Store>(std::move(client));
}

}  // namespace paddock::artifacts
