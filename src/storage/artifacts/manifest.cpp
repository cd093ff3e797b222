#include "storage/artifacts/manifest.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <system_error>

#include "base/crypto/hash.h"
#include "base/enum_names.h"
#include "base/error.h"
#include "base/format_version.h"
#include "base/json/field_reader.h"
#include "base/strings.h"

namespace paddock::artifacts {
namespace {

constexpr int kGgufVersion = 1;
constexpr auto kContainerNames = enum_names<Container>("gguf", "safetensors");

Json json_of(const Source& source) {
  return {{"repo", source.repo}, {"revision", source.revision}};
}

Json json_of(const Recipe& recipe) {
  return {{"source", json_of(recipe.source)},
          {"base", recipe.base ? json_of(*recipe.base) : Json()},
          {"profile", recipe.profile},
          {"quantizer_version", recipe.quantizer_version},
          {"calibration_sha256", recipe.calibration_sha256},
          {"fix_mistral_regex", recipe.fix_mistral_regex}};
}

Json json_of(const ModelFacts& model) {
  return {{"architecture", model.architecture},
          {"parameters", model.parameters},
          {"context_length", model.context_length},
          {"has_chat_template", model.has_chat_template},
          {"labels", model.labels},
          {"kv_values_per_token", model.kv_values_per_token}};
}

Json json_of(const Loss& loss) {
  return {{"kl", loss.kl},
          {"kl_standard_error", loss.kl_standard_error},
          {"top1_agreement", loss.top1_agreement},
          {"predictions", loss.predictions}};
}

uint64_t read_size(FieldReader& fields, std::string_view name) {
  int64_t bytes = 0;
  fields.require(name, bytes);
  if (bytes < 0) fields.complain(name, "is negative");
  return static_cast<uint64_t>(bytes);
}

Source read_source(FieldReader fields) {
  Source source;
  fields.require("repo", source.repo);
  fields.require("revision", source.revision);
  return source;
}

Recipe read_recipe(FieldReader fields) {
  Recipe recipe{.source = read_source(fields.nested("source"))};
  if (fields.find("base") != nullptr) recipe.base = read_source(fields.nested("base"));
  if (fields.find("tokenizer") != nullptr) {
    recipe.tokenizer = read_source(fields.nested("tokenizer"));
  }
  fields.read("has_adapter_beside", recipe.has_adapter_beside);
  fields.require("profile", recipe.profile);
  fields.require("quantizer_version", recipe.quantizer_version);
  fields.require("calibration_sha256", recipe.calibration_sha256);
  fields.require("fix_mistral_regex", recipe.fix_mistral_regex);
  if (std::string name; fields.read("container", name)) {
    const std::optional<Container> container = kContainerNames.parse(name);
    if (!container) fields.complain("container", "must be gguf or safetensors");
    recipe.container = container.value_or(Container::Gguf);
  }
  return recipe;
}

ModelFacts read_model(FieldReader fields) {
  ModelFacts model;
  fields.require("architecture", model.architecture);
  fields.require("parameters", model.parameters);
  fields.require("context_length", model.context_length);
  fields.require("has_chat_template", model.has_chat_template);
  fields.require("labels", model.labels);
  fields.read("kv_values_per_token", model.kv_values_per_token);
  fields.read("is_encoder", model.is_encoder);
  fields.read("vocabulary_size", model.vocabulary_size);
  fields.read("state_bytes_per_sequence", model.state_bytes_per_sequence);
  return model;
}

Loss read_loss(FieldReader fields) {
  Loss loss;
  fields.require("kl", loss.kl);
  fields.require("kl_standard_error", loss.kl_standard_error);
  fields.require("top1_agreement", loss.top1_agreement);
  fields.require("predictions", loss.predictions);
  return loss;
}

// A name that cannot lead out of the artifact's folder.
bool is_plain_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && !name.contains('/') && !name.contains('\0');
}

std::vector<ArtifactFile> read_files(FieldReader& fields, Container container) {
  std::vector<ArtifactFile> files;
  if (const Json* list = fields.find("files"); list != nullptr && list->is_array()) {
    for (const Json& entry : *list) {
      FieldReader file_fields(entry, fields.problems(), fmt::format("files[{}]", files.size()));
      ArtifactFile& file = files.emplace_back();
      if (file_fields.require("name", file.name) && !is_plain_name(file.name)) {
        file_fields.complain("name", "is not a plain file name");
      }
      file.bytes = read_size(file_fields, "bytes");
      file_fields.require("sha256", file.sha256);
    }
  }
  const std::string_view needed = container == Container::Gguf ? kWeightsFile : kConfigFile;
  if (!std::ranges::contains(files, needed, &ArtifactFile::name)) {
    fields.complain("files", fmt::format("does not list {}", needed));
  }
  const auto holds_weights = [](const auto& file) { return file.name.ends_with(".safetensors"); };
  if (container == Container::Safetensors && std::ranges::none_of(files, holds_weights)) {
    fields.complain("files", "lists no .safetensors file");
  }
  return files;
}

}  // namespace

std::string reuse_key(const Recipe& recipe) {
  Json parts =
      Json::array({recipe.source.revision, recipe.base ? recipe.base->revision : "", recipe.profile,
                   recipe.quantizer_version, recipe.calibration_sha256, recipe.fix_mistral_regex});
  if (recipe.container != Container::Gguf) parts.push_back(kContainerNames.of(recipe.container));
  if (recipe.tokenizer) parts.push_back({{"tokenizer", recipe.tokenizer->revision}});
  if (recipe.has_adapter_beside) parts.push_back("adapter beside");
  return sha256(dump_json(parts));
}

Json to_json(const Manifest& manifest) {
  Json files = Json::array();
  for (const ArtifactFile& file : manifest.files) {
    files.push_back({{"name", file.name}, {"bytes", file.bytes}, {"sha256", file.sha256}});
  }
  Json json = {{"version", kGgufVersion},
               {"key", reuse_key(manifest.recipe)},
               {"recipe", json_of(manifest.recipe)},
               {"model", json_of(manifest.model)},
               {"weight_bytes", manifest.weight_bytes},
               {"bits_per_weight", manifest.bits_per_weight},
               {"loss", manifest.loss ? json_of(*manifest.loss) : Json()},
               {"why_no_loss", manifest.loss ? Json() : Json(manifest.why_no_loss)},
               {"warnings", manifest.warnings},
               {"files", files}};
  if (const auto& named = manifest.recipe.tokenizer) json["recipe"]["tokenizer"] = json_of(*named);
  if (manifest.recipe.has_adapter_beside) json["recipe"]["has_adapter_beside"] = true;
  if (manifest.recipe.container != Container::Gguf) {
    json["version"] = kManifestVersion;
    json["recipe"]["container"] = kContainerNames.of(manifest.recipe.container);
    json["model"]["is_encoder"] = manifest.model.is_encoder;
    json["model"]["vocabulary_size"] = manifest.model.vocabulary_size;
    json["model"]["state_bytes_per_sequence"] = manifest.model.state_bytes_per_sequence;
  }
  return json;
}

Manifest manifest_from_json(const Json& json) {
  Problems problems;
  FieldReader fields(json, problems);
  int version = 0;
  fields.require("version", version);
  require_known_format("this artifact's manifest", version, kManifestVersion,
                       "delete the artifact and quantize the model again");
  Manifest manifest{.recipe = read_recipe(fields.nested("recipe")),
                    .model = read_model(fields.nested("model")),
                    .weight_bytes = read_size(fields, "weight_bytes")};
  fields.require("bits_per_weight", manifest.bits_per_weight);
  if (fields.find("loss") != nullptr) {
    manifest.loss = read_loss(fields.nested("loss"));
  } else {
    fields.require("why_no_loss", manifest.why_no_loss);
  }
  fields.require("warnings", manifest.warnings);
  manifest.files = read_files(fields, manifest.recipe.container);
  problems.raise(kManifestFile);
  return manifest;
}

Manifest read_manifest(const Path& folder) {
  std::error_code error;
  if (!std::filesystem::exists(folder / kManifestFile, error) && !error) {
    fail(ErrorKind::Invalid,
         "{} is not an artifact: it has no {}; make one with `paddock quantize MODEL -o DIR`",
         folder.string(), kManifestFile);
  }
  return manifest_from_json(read_json_file(folder / kManifestFile));
}

void write_manifest(const Path& folder, const Manifest& manifest) {
  write_file(folder / kManifestFile, dump_json(to_json(manifest), 2) + "\n");
}

std::vector<ArtifactFile> describe_files(const Path& folder) {
  std::vector<ArtifactFile> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename() == kManifestFile) continue;
    files.push_back({entry.path().filename(), entry.file_size(), sha256_of_file(entry.path())});
  }
  std::ranges::sort(files, {}, &ArtifactFile::name);
  return files;
}

void verify_files(const Path& folder, const Manifest& manifest, Check check) {
  for (const ArtifactFile& file : manifest.files) {
    const Path path = folder / file.name;
    const auto refuse = [&](std::string_view fault) {
      fail(ErrorKind::Invalid, "the artifact is damaged: {} {}; quantize the model again",
           path.string(), fault);
    };
    std::error_code error;
    const uint64_t bytes = std::filesystem::file_size(path, error);
    if (error == std::errc::no_such_file_or_directory) refuse("is missing");
    if (error) fail_on_file("read", path, error.value());
    if (bytes != file.bytes) refuse(fmt::format("has {} bytes, not {}", bytes, file.bytes));
    if (check == Check::Hashes && sha256_of_file(path) != file.sha256) {
      refuse("does not match its SHA-256 in the manifest");
    }
  }
}

void enforce_loss_limit(const Manifest& manifest, double max_kl) {
  if (!manifest.loss || manifest.loss->kl <= max_kl) return;
  fail(ErrorKind::Invalid,
       "profile {} changes {} too much: mean KL {:.3g} is over the limit of {:g}, and the top "
       "prediction agrees {:.0f}% of the time; {}raise the limit",
       manifest.recipe.profile, excerpt(manifest.recipe.source.repo, 100), manifest.loss->kl,
       max_kl, 100 * manifest.loss->top1_agreement,
       manifest.recipe.profile == "q4"    ? "use profile q8, or "
       : manifest.recipe.profile != "f16" ? "use profile f16, or "
                                          : "");
}

}  // namespace paddock::artifacts
