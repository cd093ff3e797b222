#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "domain/protocol/head.h"
#include "jobs/convert/saved/adapter_beside.h"
#include "model/weights/checkpoint.h"
#include "storage/artifacts/manifest.h"
#include "storage/hub/snapshot.h"

namespace paddock::convert {

// Which model an adapter is merged into.
struct BaseChoice {
  std::optional<hub::ModelSource> given;  // in place of the one that the adapter names

  // Whether an adapter in a folder may name another folder. Someone else's must not choose which of
  // this machine's files are read.
  bool trusts_adapter = false;
};

// What becomes of a model that is quantized already, or of a family that Paddock lacks.
enum class Unconvertible { Refuse, PassThrough };

// The files that make up a model: a checkpoint's, those of an adapter and of its base, or those
// of a trained head and of its backbone.
class ModelFiles {
 public:
  // Fetches only small files. Throws Invalid, with the way out, for a model that Paddock cannot
  // convert.
  ModelFiles(const hub::ModelSource& model, const BaseChoice& base, const hub::Settings& settings,
             const std::stop_token& stop, weights::Use use = weights::Use::AsSaved,
             Unconvertible unconvertible = Unconvertible::Refuse);

  // If set, `config` holds only the class's name and whether it is a classifier.
  const std::optional<std::string>& why_passed_through() const { return why_passed_through_; }

  const weights::ModelConfig& config() const { return config_; }
  const std::optional<protocol::Head>& head() const { return head_; }
  artifacts::Source source() const;
  std::optional<artifacts::Source> base() const;
  hub::Pins base_pins() const;  // of an adapter's base or a head's backbone
  bool has_adapter_beside() const { return beside_.has_value(); }

  // Those since the last call. Fetching the weights may bring more.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  // Copies all that a tokenizer and a chat template are read from. An adapter's own come first.
  void copy_tokenizer(const Path& folder);

  // Does nothing unless this is a trained head.
  void copy_head(const Path& folder);

  // Copies those of the checkpoint's small files that it has.
  void copy_settings(std::span<const std::string_view> names, const Path& folder);

  const std::vector<std::string>& weight_files() const { return weight_files_; }

  struct WeightBytes {
    uint64_t total = 0;
    uint64_t missing = 0;   // still to be downloaded
    uint64_t unpacked = 0;  // at most, were they not quantized
  };
  WeightBytes weight_bytes() const;

  std::vector<const hub::Snapshot*> snapshots() const;

  // Throws Invalid if a folder has been written to, so that its hash may not be of what was read.
  void require_unchanged() const;

  // `progress` counts the bytes of all the files together.
  weights::Checkpoint fetch_weights(const hub::Progress& progress, int threads);

  // The same for a model that passes through. The paths are those of `weight_files`.
  std::vector<Path> fetch_passed_files(const hub::Progress& progress);

 private:
  void open_weights();
  void open_config(weights::Use use);
  std::vector<std::string> files_to_compare() const;
  std::vector<Path> fetch_weight_files(const hub::Progress& progress);
  std::optional<weights::Adapter> choose_adapter(std::span<const Path> files, int threads);
  hub::ModelSource base_of_adapter(bool is_trusted);
  void open_backbone(const hub::Settings& settings, const std::stop_token& stop);

  std::optional<TemporaryFolder> scratch_;
  std::optional<protocol::Head> head_;
  std::optional<hub::Snapshot> head_files_;
  std::optional<hub::Snapshot> adapter_;
  std::optional<hub::Snapshot> checkpoint_;  // always set
  weights::AdapterConfig adapter_config_;
  std::optional<AdapterBeside> beside_;  // in the checkpoint's own folder
  weights::Quantization quantization_;
  weights::ModelConfig config_;
  std::optional<std::string> why_passed_through_;
  std::vector<std::string> weight_files_;
  std::vector<std::string> rival_shards_;
  std::vector<std::string> warnings_;
};

}  // namespace paddock::convert
