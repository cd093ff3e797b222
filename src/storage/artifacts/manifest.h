#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/os/files.h"

// An artifact is a folder with the weights, the source's tokenizer files, and a manifest.json that
// describes them. The manifest is all of it that the server ever reads.
namespace paddock::artifacts {

inline constexpr std::string_view kManifestFile = "manifest.json";
inline constexpr std::string_view kWeightsFile = "model.gguf";
inline constexpr std::string_view kConfigFile = "config.json";

// The latest. A GGUF artifact has version 1, so that earlier releases can still read it.
inline constexpr int kManifestVersion = 2;

// The profile of weights that are left as they were published.
inline constexpr std::string_view kOriginalProfile = "original";

struct Source {
  std::string repo;      // "org/name", or a folder's name
  std::string revision;  // a commit, or a folder's content hash

  bool operator==(const Source&) const = default;
};

// How the weights are laid out.
enum class Container {
  Gguf,         // model.gguf, for the native engine and llama.cpp
  Safetensors,  // config.json and *.safetensors, for vLLM
};

// All that decides an artifact's bytes.
struct Recipe {
  Source source;
  std::optional<Source> base;       // what a LoRA adapter was merged into; a head's backbone
  std::optional<Source> tokenizer;  // if it is not the source's own
  std::string profile;              // "q4", "q8", "f16", "fp8" or kOriginalProfile
  int quantizer_version = 0;
  std::string calibration_sha256;  // of the calibration text; empty if none was used
  bool fix_mistral_regex = false;
  Container container = Container::Gguf;
  bool has_adapter_beside = false;  // of the source's whole weights, and so perhaps merged

  bool operator==(const Recipe&) const = default;
};

// A SHA-256 that two recipes share exactly when one's artifact may stand for the other's. It
// follows the revisions, not the names.
std::string reuse_key(const Recipe& recipe);

struct ModelFacts {
  std::string architecture;  // such as "LlamaForCausalLM"
  int64_t parameters = 0;    // counted from the tensors; a tied matrix counts once
  int context_length = 0;
  bool has_chat_template = false;
  std::vector<std::string> labels;  // a sequence classifier's classes; empty for a language model
  int kv_values_per_token = 0;      // keys and values of all layers, for sizing a cache

  // These are recorded for safetensors alone.
  bool is_encoder = false;
  int vocabulary_size = 0;  // which its tokenizer may exceed; 0 if its config does not say
  int64_t state_bytes_per_sequence = 0;  // of its recurrent layers, by a generous estimate

  uint64_t kv_bytes_per_token() const { return sizeof(uint16_t) * kv_values_per_token; }  // in f16

  bool operator==(const ModelFacts&) const = default;
};

// How far the artifact's predictions are from those of the source weights.
struct Loss {
  double kl = 0;  // mean KL(source || artifact), in nats
  double kl_standard_error = 0;
  double top1_agreement = 0;
  int64_t predictions = 0;  // how many were compared

  bool operator==(const Loss&) const = default;
};

struct ArtifactFile {
  std::string name;  // a plain file name
  uint64_t bytes = 0;
  std::string sha256;

  bool operator==(const ArtifactFile&) const = default;
};

struct Manifest {
  Recipe recipe;
  ModelFacts model;
  uint64_t weight_bytes = 0;  // the size of model.gguf, or of all *.safetensors
  double bits_per_weight = 0;
  std::optional<Loss> loss;
  std::string why_no_loss;  // set exactly when `loss` is absent
  std::vector<std::string> warnings;
  std::vector<ArtifactFile> files;  // all but the manifest itself

  bool operator==(const Manifest&) const = default;
};

Json to_json(const Manifest& manifest);

// Both throw Invalid for a manifest that is malformed or of a later version.
Manifest manifest_from_json(const Json& json);
Manifest read_manifest(const Path& folder);

void write_manifest(const Path& folder, const Manifest& manifest);

// Sizes and hashes of the files in `folder` other than the manifest, by name.
std::vector<ArtifactFile> describe_files(const Path& folder);

// Throws Invalid, naming the file, if one is missing or differs from the manifest.
enum class Check { Sizes, Hashes };
void verify_files(const Path& folder, const Manifest& manifest, Check check = Check::Hashes);

// Throws Invalid, with advice, if the measured loss is above `max_kl`.
inline constexpr double kDefaultMaxKl = 0.5;
void enforce_loss_limit(const Manifest& manifest, double max_kl);

}  // namespace paddock::artifacts
