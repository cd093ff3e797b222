#include "jobs/convert/model_files.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "jobs/convert/head_files.h"
#include "jobs/convert/saved/other_models.h"
#include "jobs/convert/saved/quantization_files.h"
#include "jobs/convert/tokenizer/tokenizer_copies.h"
#include "jobs/convert/vllm/pass_through.h"
#include "jobs/convert/weight_files.h"
#include "model/text/tokenizer/tokenizer_files.h"
#include "model/weights/safetensors.h"

namespace paddock::convert {
namespace {

constexpr std::string_view kConfig = "config.json";

// How a bitsandbytes copy's name ends, after that of the model that it was made from.
constexpr auto kFourBitEndings =
    std::to_array<std::string_view>({"-unsloth-bnb-4bit", "-bnb-4bit"});

artifacts::Source source_of(const hub::Snapshot& snapshot) {
  return {snapshot.source().repo, snapshot.revision()};
}

Json fetch_config(hub::Snapshot& snapshot) {
  if (snapshot.find(kConfig) == nullptr) {
    fail(ErrorKind::Invalid, "{} has no {}; save the model with transformers' save_pretrained()",
         to_string(snapshot.source()), kConfig);
  }
  Json json = read_json_file(snapshot.fetch(kConfig));
  // NVIDIA's ModelOpt may say how it quantized in a file of its own.
  if (json.is_object() && snapshot.find(kModelOptConfig) != nullptr) {
    json.emplace("quantization_config", Json{{"quant_method", "modelopt"}});
  }
  return json;
}

[[noreturn]] void refuse_to_merge(const hub::Snapshot& base, std::string_view why) {
  fail(ErrorKind::Invalid,
       "no adapter can be merged into {}, as {}; merge it with peft's merge_and_unload(), and give "
       "the result to vLLM with --engine vllm",
       to_string(base.source()), why);
}

void require_mergeable(hub::Snapshot& base) {
  Json config = fetch_config(base);
  try {
    take_quantization(base, config);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Invalid) throw;
    refuse_to_merge(base, split(error.what(), ';').front());
  }
  if (const auto why = weights::why_not_convertible(config)) refuse_to_merge(base, *why);
}

void copy_text_file(hub::Snapshot& snapshot, std::string_view name, const Path& folder) {
  if (snapshot.find(name) == nullptr) return;
  const Path file = snapshot.fetch(name);
  weights::refuse_lfs_pointer(file);
  read_text_file(file);  // refuses a damaged one, which an artifact's reader would let by
  write_file(folder / name, read_file(file));
}

}  // namespace

ModelFiles::ModelFiles(const hub::ModelSource& model, const BaseChoice& base,
                       const hub::Settings& settings, const std::stop_token& stop, weights::Use use,
                       Unconvertible unconvertible) {
  hub::Snapshot named = open_model(model, settings, stop, scratch_);
  if (named.find(kAdapterConfig) == nullptr || (has_whole_weights(named) && !base.given)) {
    if (base.given) {
      fail(ErrorKind::Invalid, "{} is not a LoRA adapter, so it has no base; leave out --base",
           to_string(model));
    }
    head_ = read_head(named);
    if (head_) {
      head_files_ = std::move(named);
      open_backbone(settings, stop);
      return;
    }
    checkpoint_ = std::move(named);
    if (checkpoint_->find(kAdapterConfig) != nullptr) {
      if (checkpoint_->find(kAdapterWeights) != nullptr) {
        check_adapter_file(*checkpoint_);
        beside_.emplace(*checkpoint_);
      } else {
        warnings_.push_back(fmt::format("there is an {} but no {}, so no adapter is merged",
                                        kAdapterConfig, kAdapterWeights));
      }
    }
    open_weights();
    if (unconvertible == Unconvertible::PassThrough) {
      const Json config = fetch_config(*checkpoint_);
      why_passed_through_ = weights::why_not_convertible(config);
      if (!why_passed_through_) why_passed_through_ = weights::why_only_gguf(config);
    }
    open_config(beside_ && beside_->adds_classifier() ? weights::Use::WithAddedClassifier : use);
    return;
  }

  adapter_ = std::move(named);
  adapter_config_ = weights::read_adapter_config(read_json_file(adapter_->fetch(kAdapterConfig)));
  check_adapter_file(*adapter_);
  try {
    checkpoint_.emplace(base.given ? *base.given : base_of_adapter(base.trusts_adapter), settings,
                        stop);
    open_weights();
    require_mergeable(*checkpoint_);
    open_config(adapter_config_.adds_classifier ? weights::Use::WithAddedClassifier : use);
  } catch (const Error& error) {
    if (is_retryable(error.kind())) throw;
    fail(error.kind(), "the base of adapter {} cannot be used (--base names another): {}",
         to_string(model), error.what());
  }
}

void ModelFiles::open_weights() {
  weight_files_ = find_weight_files(*checkpoint_);
  rival_shards_ = find_rival_shards(*checkpoint_);
  std::vector<std::string> read = weight_files_;
  read.append_range(rival_shards_);
  const bool is_own_base = adapter_ && adapter_->folder() == checkpoint_->folder();
  if (beside_ || is_own_base) read.emplace_back(kAdapterWeights);
  if (adapter_ && !is_own_base) {
    warnings_.append_range(
        warn_of_other_models(*adapter_, std::array{std::string(kAdapterWeights)}));
  }
  // A head's backbone was chosen when it was trained.
  if (!head_) warnings_.append_range(warn_of_other_models(*checkpoint_, read));
}

void ModelFiles::open_config(weights::Use use) {
  Json json = fetch_config(*checkpoint_);
  try {
    if (why_passed_through_) {
      config_ = identify_passed_model(json);
      return;
    }
    quantization_ = take_quantization(*checkpoint_, json);
    weights::replicate_layers(adapter_config_, json);
    config_ = weights::read_model_config(json, use);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", to_string(checkpoint_->source()), error.what());
  }
}

void ModelFiles::open_backbone(const hub::Settings& settings, const std::stop_token& stop) try {
  checkpoint_.emplace(backbone_of(*head_, *head_files_), settings, stop);
  open_weights();
  open_config(weights::Use::AsBackbone);
} catch (const Error& error) {
  fail(error.kind(), "the backbone of the head '{}' cannot be used: {}", head_files_->source().repo,
       error.what());
}

hub::ModelSource ModelFiles::base_of_adapter(bool is_trusted) {
  const std::string& name = adapter_config_.base_model;
  if (name.empty()) fail(ErrorKind::Invalid, "{} names none", kAdapterConfig);

  hub::ModelSource base =
      is_trusted && adapter_->source().is_folder() ? hub::parse_model(name) : hub::parse_repo(name);
  if (base.is_folder()) return base;
  if (!adapter_config_.base_revision.empty()) base.revision = adapter_config_.base_revision;

  const auto* ending = std::ranges::find_if(
      kFourBitEndings, [&](std::string_view each) { return base.repo.ends_with(each); });
  if (ending == kFourBitEndings.end()) return base;
  base = {.repo = base.repo.substr(0, base.repo.size() - ending->size())};
  warnings_.push_back(
      fmt::format("the adapter was trained on the 4-bit {}, and is merged into the unquantized {}",
                  name, base.repo));
  return base;
}

artifacts::Source ModelFiles::source() const {
  if (head_) return source_of(*head_files_);
  return source_of(adapter_ ? *adapter_ : *checkpoint_);
}

std::optional<artifacts::Source> ModelFiles::base() const {
  if (head_) return artifacts::Source{head_->backbone.repo, head_->backbone.revision};
  return adapter_ ? std::optional(source_of(*checkpoint_)) : std::nullopt;
}

hub::Pins ModelFiles::base_pins() const {
  const bool has_base = adapter_ || (head_ && head_->backbone.copied_files.empty());
  if (!has_base) return {};
  return {{checkpoint_->name(), checkpoint_->revision()}};
}

void ModelFiles::require_unchanged() const {
  for (const hub::Snapshot* snapshot : snapshots()) snapshot->require_unchanged();
  if (head_files_) head_files_->require_unchanged();
}

void ModelFiles::copy_tokenizer(const Path& folder) {
  const bool adapter_has_own = adapter_ && has_vocabulary(*adapter_);
  constexpr std::string_view kSettings = "tokenizer_config.json";
  const bool adapter_has_template =
      adapter_ && adapter_->find(kSettings) != nullptr &&
      !member(read_json_file(adapter_->fetch(kSettings)), "chat_template").empty();
  const auto home_of = [&](std::string_view name) -> hub::Snapshot& {
    // The base's file would come before the template in the adapter's settings.
    if (adapter_has_template && name == kTemplateFile) return *adapter_;
    // Two tokenizers' files must not mix, but the model's own settings go with either.
    if (adapter_has_own && !is_setting_of_model(name)) return *adapter_;
    return adapter_ && name != kConfig && adapter_->find(name) ? *adapter_ : *checkpoint_;
  };
  const auto has = [&](std::string_view name) { return home_of(name).find(name) != nullptr; };
  for (const std::string_view name : text::tokenizer_files(has)) {
    copy_small_file(home_of(name), name, folder);
  }
}

void ModelFiles::copy_settings(std::span<const std::string_view> names, const Path& folder) {
  for (const std::string_view name : names) copy_text_file(*checkpoint_, name, folder);
}

void ModelFiles::copy_head(const Path& folder) {
  if (!head_) return;
  weights::read_safetensors(head_files_->fetch(protocol::kHeadWeightsFile));  // refuses a bad one
  for (const std::string_view name : {protocol::kHeadFile, protocol::kHeadWeightsFile}) {
    write_file(folder / name, read_file(head_files_->fetch(name)));
  }
}

ModelFiles::WeightBytes ModelFiles::weight_bytes() const {
  WeightBytes bytes;
  const auto count = [&](const hub::Snapshot& snapshot, std::string_view name) {
    bytes.total += snapshot.find(name)->size;
    bytes.missing += snapshot.bytes_to_fetch(*snapshot.find(name));
  };
  if (adapter_) count(*adapter_, kAdapterWeights);
  for (const std::string& name : weight_files_) count(*checkpoint_, name);
  bytes.unpacked = bytes.total / quantization_.fewest_bits() * 16;
  for (const std::string& name : files_to_compare()) {
    bytes.missing += checkpoint_->bytes_to_fetch(*checkpoint_->find(name));
  }
  return bytes;
}

std::vector<const hub::Snapshot*> ModelFiles::snapshots() const {
  std::vector<const hub::Snapshot*> all{&*checkpoint_};
  if (adapter_) all.push_back(&*adapter_);
  return all;
}

weights::Checkpoint ModelFiles::fetch_weights(const hub::Progress& progress, int threads) {
  const std::vector<Path> files = fetch_weight_files(progress);
  weights::Checkpoint checkpoint(config_, files, choose_adapter(files, threads), quantization_);
  if (checkpoint.is_dequantized()) {
    warnings_.push_back(fmt::format(
        "the weights were already quantized ({}), so the measured loss is against those and leaves "
        "out what that cost; the model that they were made from would lose less",
        quantization_.method));
  }
  return checkpoint;
}

std::vector<Path> ModelFiles::fetch_passed_files(const hub::Progress& progress) {
  std::vector<Path> files = fetch_weight_files(progress);
  if (choose_adapter(files, 1)) {
    fail(ErrorKind::Invalid,
         "{} holds weights that lack the adapter beside them, and vLLM would get them as they are, "
         "since {}; name their folder with --base, or merge the adapter with peft's "
         "merge_and_unload()",
         to_string(checkpoint_->source()), why_passed_through_.value_or(""));
  }
  return files;
}

std::optional<weights::Adapter> ModelFiles::choose_adapter(std::span<const Path> files,
                                                           int threads) {
  const std::string name(kAdapterWeights);
  if (adapter_) return weights::Adapter{adapter_config_, adapter_->fetched().at(name), threads};
  if (!beside_) return {};
  AdapterBeside::Choice choice =
      beside_->choose(checkpoint_->fetched().at(name), files, quantization_,
                      config_.family != nullptr && config_.family->stores_transposed, threads);
  warnings_.push_back(std::move(choice.warning));
  return std::move(choice.to_merge);
}

// They show what the checkpoint's folder means.
std::vector<std::string> ModelFiles::files_to_compare() const {
  std::vector<std::string> names = rival_shards_;
  if (beside_) names.emplace_back(kAdapterWeights);
  return names;
}

std::vector<Path> ModelFiles::fetch_weight_files(const hub::Progress& progress) {
  const uint64_t total = weight_bytes().total;
  uint64_t done = 0;
  progress(done, total);
  const auto fetch = [&](hub::Snapshot& snapshot, std::string_view name) {
    Path file =
        snapshot.fetch(name, [&](uint64_t here, uint64_t) { progress(done + here, total); });
    done += snapshot.find(name)->size;
    progress(done, total);
    return file;
  };
  if (adapter_) fetch(*adapter_, kAdapterWeights);
  std::vector<Path> files;
  files.reserve(weight_files_.size());
  for (const std::string& name : weight_files_) files.push_back(fetch(*checkpoint_, name));
  for (const std::string& name : files_to_compare()) {
    checkpoint_->fetch(name, [&](uint64_t, uint64_t) { progress(done, total); });
  }
  if (!rival_shards_.empty()) require_same_tensors(*checkpoint_, rival_shards_);
  return files;
}

}  // namespace paddock::convert
