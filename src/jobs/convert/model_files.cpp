#include "jobs/convert/model_files.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "jobs/convert/head_files.h"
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

weights::ModelConfig read_config(hub::Snapshot& snapshot, weights::Use use,
                                 bool passes_through = false) {
  const Json json = fetch_config(snapshot);
  try {
    return passes_through ? identify_passed_model(json) : weights::read_model_config(json, use);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", to_string(snapshot.source()), error.what());
  }
}

void require_mergeable(hub::Snapshot& base) {
  const std::optional<std::string> why = weights::why_not_convertible(fetch_config(base));
  if (!why) return;
  fail(ErrorKind::Invalid,
       "no adapter can be merged into {}, as {}; merge it with peft's merge_and_unload(), and give "
       "the result to vLLM with --engine vllm",
       to_string(base.source()), *why);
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
    weight_files_ = find_weight_files(*checkpoint_);
    if (unconvertible == Unconvertible::PassThrough) {
      why_passed_through_ = weights::why_not_convertible(fetch_config(*checkpoint_));
    }
    config_ = read_config(*checkpoint_, use, why_passed_through_.has_value());
    return;
  }

  adapter_ = std::move(named);
  lora_ = weights::read_lora_config(read_json_file(adapter_->fetch(kAdapterConfig)));
  check_adapter_file(*adapter_);
  try {
    checkpoint_.emplace(base.given ? *base.given : base_of_adapter(base.trusts_adapter), settings,
                        stop);
    weight_files_ = find_weight_files(*checkpoint_);
    require_mergeable(*checkpoint_);
    config_ =
        read_config(*checkpoint_, lora_.adds_classifier ? weights::Use::WithAddedClassifier : use);
  } catch (const Error& error) {
    if (is_retryable(error.kind())) throw;
    fail(error.kind(), "the base of adapter {} cannot be used (--base names another): {}",
         to_string(model), error.what());
  }
}

void ModelFiles::open_backbone(const hub::Settings& settings, const std::stop_token& stop) try {
  checkpoint_.emplace(backbone_of(*head_, *head_files_), settings, stop);
  weight_files_ = find_weight_files(*checkpoint_);
  config_ = read_config(*checkpoint_, weights::Use::AsBackbone);
} catch (const Error& error) {
  fail(error.kind(), "the backbone of the head '{}' cannot be used: {}", head_files_->source().repo,
       error.what());
}

hub::ModelSource ModelFiles::base_of_adapter(bool is_trusted) {
  const std::string& name = lora_.base_model;
  if (name.empty()) fail(ErrorKind::Invalid, "{} names none", kAdapterConfig);

  hub::ModelSource base =
      is_trusted && adapter_->source().is_folder() ? hub::parse_model(name) : hub::parse_repo(name);
  if (base.is_folder()) return base;
  if (!lora_.base_revision.empty()) base.revision = lora_.base_revision;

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
  const auto home_of = [&](std::string_view name) -> hub::Snapshot& {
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
  return bytes;
}

std::vector<const hub::Snapshot*> ModelFiles::snapshots() const {
  std::vector<const hub::Snapshot*> all{&*checkpoint_};
  if (adapter_) all.push_back(&*adapter_);
  return all;
}

weights::Checkpoint ModelFiles::fetch_weights(const hub::Progress& progress, int threads) {
  const std::vector<Path> files = fetch_weight_files(progress);
  std::optional<weights::Adapter> adapter;
  if (adapter_) adapter = {lora_, adapter_->fetched().at(std::string(kAdapterWeights)), threads};
  return {config_, files, adapter};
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
  return files;
}

}  // namespace paddock::convert
