#include "model/scoring/artifact_folder.h"

#include "base/error.h"
#include "base/os/machine.h"
#include "model/weights/gguf/gguf_model.h"

namespace paddock::scoring {

std::optional<artifacts::Manifest> find_manifest(const Path& folder) {
  std::error_code ignored;
  if (!exists(folder / artifacts::kManifestFile, ignored)) return std::nullopt;
  return artifacts::read_manifest(folder);
}

std::unique_ptr<weights::Model> open_weights(const Path& folder) {
  const Path file = folder / artifacts::kWeightsFile;
  std::error_code ignored;
  if (const auto manifest = find_manifest(folder)) {
    artifacts::verify_files(folder, *manifest, artifacts::Check::Sizes);
  } else if (!exists(file, ignored)) {
    fail(ErrorKind::Invalid,
         "{} is not an artifact: it has no {}; make one with `paddock quantize MODEL -o DIR`",
         folder.string(), artifacts::kWeightsFile);
  }
  return weights::open_gguf_model(file);
}

text::PromptBuilder load_prompt_builder(const Path& folder) {
  text::PromptBuilder builder(folder);
  release_free_memory();  // so that the peak of parsing it is not added to that of the weights
  return builder;
}

std::string source_name(const Path& folder) {
  if (const auto manifest = find_manifest(folder)) return manifest->recipe.source.repo;
  return (absolute(folder) / "").lexically_normal().parent_path().filename();
}

}  // namespace paddock::scoring
