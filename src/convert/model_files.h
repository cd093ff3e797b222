#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "artifacts/manifest.h"
#include "hub/snapshot.h"
#include "weights/checkpoint.h"

namespace paddock::convert {

// Which model a LoRA adapter is merged into.
struct BaseChoice {
  std::optional<hub::ModelSource> given;  // in place of the one that the adapter names

  // Whether an adapter in a folder may name another folder. Someone else's must not choose which of
  // this machine's files are read.
  bool trusts_adapter = false;
};

// The files that make up a model: a checkpoint's, or those of a LoRA adapter and of its base.
class ModelFiles {
 public:
  // Fetches only small files. Throws Invalid, with the way out, for a model that Paddock cannot
  // convert.
  ModelFiles(const hub::ModelSource& model, const BaseChoice& base, const hub::Settings& settings,
             const std::stop_token& stop);

  const weights::ModelConfig& config() const { return config_; }
  artifacts::Source source() const;
  std::optional<artifacts::Source> base() const;
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Copies all that a tokenizer and a chat template are read from. An adapter's own come first.
  void copy_tokenizer(const Path& folder);

  // `progress` counts the bytes of all the files together.
  weights::Checkpoint fetch_weights(const hub::Progress& progress, int threads);

 private:
  hub::ModelSource base_of_adapter(bool is_trusted);

  std::optional<hub::Snapshot> adapter_;
  std::optional<hub::Snapshot> checkpoint_;  // always set
  weights::LoraConfig lora_;
  weights::ModelConfig config_;
  std::vector<std::string> weight_files_;
  std::vector<std::string> warnings_;
};

}  // namespace paddock::convert
