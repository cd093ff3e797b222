#include "storage/artifacts/local_copy.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/log.h"
#include "base/strings.h"
#include "storage/artifacts/download_cache.h"
#include "storage/artifacts/manifest.h"
#include "storage/artifacts/s3/s3_transfer.h"

namespace paddock::artifacts {
namespace {

// The files to fetch, each with the SHA-256 that it must have where a manifest gives one.
using Objects = std::vector<S3Object>;

Objects objects_of_artifact(const S3Client& client) {
  const std::string manifest_name(kManifestFile);
  const std::optional<std::string> text = client.read(manifest_name);
  if (!text) {
    fail(ErrorKind::NotFound,
         "{} is not an artifact: it has no {}; name a folder that `paddock quantize` or a server "
         "wrote",
         client.location_of(""), kManifestFile);
  }
  Objects objects{{.file = {manifest_name, text->size()}, .sha256 = sha256(*text)}};
  const Json manifest = parse_json(*text, client.location_of(kManifestFile));
  for (const ArtifactFile& file : manifest_from_json(manifest).files) {
    objects.push_back({.file = {file.name, file.bytes}, .sha256 = file.sha256});
  }
  return objects;
}

Objects objects_of_folder(const S3Client& client, LocalCopy::Of what) {
  Objects objects = client.list("");
  if (objects.empty()) {
    fail(ErrorKind::NotFound, "there is nothing in {}; check the name, or submit the model again",
         client.location_of(""));
  }
  // An adapter is small, and is not taken for one without its weights.
  const bool is_adapter = std::ranges::any_of(
      objects, [](const S3Object& one) { return one.file.name == "adapter_config.json"; });
  if (what == LocalCopy::Of::Tokenizer && !is_adapter) {
    std::erase_if(objects, [](const S3Object& one) { return !is_tokenizer_file(one.file.name); });
  }
  return objects;
}

void download(const S3Client& client, const Objects& objects, const Path& folder) {
  for (const S3Object& wanted : objects) {
    std::optional<S3Object> object = client.look_at(wanted.file.name);
    if (!object || object->file.bytes != wanted.file.bytes) {
      fail(ErrorKind::Invalid, "{} is missing or of the wrong size; store it again",
           client.location_of(wanted.file.name));
    }
    if (!wanted.sha256.empty()) object->sha256 = wanted.sha256;
    const Path file = folder / wanted.file.name;
    make_folder(file.parent_path());
    download_file(client, *object, file);
  }
}

}  // namespace

bool is_s3(std::string_view location) { return location.starts_with("s3://"); }

LocalCopy::LocalCopy(std::string_view location, Of what) : folder_(location) {
  if (!is_s3(location)) return;
  const S3Client client(location);
  const Objects objects =
      what == Of::Artifact ? objects_of_artifact(client) : objects_of_folder(client, what);

  Hasher identity;
  uint64_t bytes = 0;
  for (const S3Object& object : objects) {
    identity.update(dump_json({object.file.name, object.file.bytes, object.sha256, object.etag}));
    bytes += object.file.bytes;
  }
  const auto fill = [&](const Path& folder) {
    if (what != Of::Tokenizer) log::info("downloading {} from {}", format_bytes(bytes), location);
    download(client, objects, folder);
  };
  auto entry = DownloadCache(DownloadCache::usual_root()).get({identity.finish(), bytes, fill});
  folder_ = std::move(entry.folder);
  use_ = std::move(entry.use);
}

bool is_tokenizer_file(const Path& name) {
  const Path ending = name.extension();
  return ending == ".json" || ending == ".jinja" || ending == ".txt" || ending == ".model" ||
         name.stem() == "tokenizer.model";
}

}  // namespace paddock::artifacts
