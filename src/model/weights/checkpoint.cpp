#include "model/weights/checkpoint.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/config/architecture_fields.h"
#include "model/weights/config/modules.h"
#include "model/weights/layout.h"
#include "model/weights/saved_model.h"

namespace paddock::weights {
namespace {

void check_shape(const TensorInfo& found, ModuleShape expected) {
  if (expected.rows == 0) expected.rows = found.rows;
  if (found.rows == expected.rows && found.columns == expected.columns) return;
  fail(ErrorKind::Invalid,
       "tensor {} is {} x {}, but config.json makes it {} x {}; check that the two belong together",
       excerpt(found.name, 120), found.rows, found.columns, expected.rows, expected.columns);
}

// GGUF holds what a norm multiplies by.
LazyTensor with_norms_factors(const LazyTensor& saved, const Module& module,
                              const ModelConfig& config) {
  if (!config.family->stores_norms_less_one || !module.gguf_name.ends_with("_norm")) return saved;
  const float gain = module.gguf_name == "attn_q_norm" ? config.query_gain : 1;
  return changed(saved, "plus 1", [gain](const Tensor& less) { return rescaled(less, 1, gain); });
}

}  // namespace

Checkpoint::Checkpoint(ModelConfig config, std::span<const Path> files,
                       const std::optional<Adapter>& adapter, const Quantization& quantization)
    : config_(std::move(config)) {
  const Family& family = *config_.family;
  SavedModel saved(files, quantization, adapter,
                   {.embedding = std::string(family.modules.front().source_name),
                    .layer_prefix = std::string(family.layer_prefix),
                    .is_tied = config_.is_tied});

  add_modules(saved, outer_modules(config_));
  for (int layer = 0; layer < config_.architecture.layers; ++layer) {
    const std::string source_prefix = fmt::format("{}.{}.", family.layer_prefix, layer);
    add_modules(saved, layer_modules(config_, layer), fmt::format("blk.{}.", layer), source_prefix);
    for (const Module& idle : idle_modules(config_, layer)) {
      saved.take(source_prefix + idle.source_name);
    }
  }
  if (config_.is_classifier) {
    add_classifier(saved);
  } else if (family.is_decoder) {
    add_head(saved);
  }

  ignored_ = saved.finish(config_.class_name);
  is_dequantized_ = saved.has_dequantized();
  has_added_bias_ = saved.has_added_bias();
}

void Checkpoint::add_modules(SavedModel& saved, std::span<const Module> modules,
                             const std::string& prefix, const std::string& source_prefix) {
  const Family& family = *config_.family;
  for (const Module& module : modules) {
    const std::string name = prefix + module.gguf_name;
    const std::string source_name = source_prefix + module.source_name;
    if (module.is_bare) {
      add_parameter(saved, name, source_name);
      continue;
    }
    const auto [found, bias] = saved.take(source_name, family.stores_transposed && !prefix.empty());
    if (!found) {
      fail(ErrorKind::Invalid, "the checkpoint has no tensor {}.weight; {}", source_name,
           name == "output" ? "if the head shares the embedding, set tie_word_embeddings to true"
                            : "check that config.json describes these weights");
    }
    TensorSource weight{with_norms_factors(*found, module, config_)};
    if (family.rotary == Rotary::Pairs::Adjacent &&
        (module.gguf_name == "attn_q" || module.gguf_name == "attn_k")) {
      weight.rotary_head_size = config_.architecture.head_size;
    }
    if (name == "position_embd") weight.skipped_rows = config_.first_position;
    const TensorInfo info = weight.info();
    check_shape(info, shape_of_module(name, config_));
    add(name + ".weight", weight);
    // An adapter may have grown it, and the other tables must then match.
    if (name == "token_embd") config_.architecture.vocabulary_size = static_cast<int>(info.rows);

    if (bias) {
      check_shape(bias->info, {1, name.ends_with("_norm") ? info.columns : info.rows});
      add(name + ".bias", {.saved = *bias, .rotary_head_size = weight.rotary_head_size});
    }
  }
}

void Checkpoint::add_parameter(SavedModel& saved, const std::string& name,
                               const std::string& source_name) {
  const std::optional<LazyTensor> found = saved.take_parameter(source_name);
  if (!found) {
    fail(ErrorKind::Invalid,
         "the checkpoint has no tensor {}; check that config.json describes these weights",
         source_name);
  }
  check_shape(found->info, shape_of_module(name, config_));
  add(name, {*found});
}

void Checkpoint::add_head(SavedModel& saved) {
  add_modules(saved, std::array{Module{"output", SavedModel::kHead}});
  if (tensors_.back().name == "output.weight" &&
      has_same_values(sources_.at("output.weight").saved, sources_.at("token_embd.weight").saved)) {
    sources_.erase("output.weight");
    tensors_.pop_back();
  }
}

void Checkpoint::add_classifier(SavedModel& saved) {
  add_modules(saved, config_.family->classifier);
  const size_t classes = sources_.at("cls.output.weight").info().rows;
  std::vector<std::string>& labels = config_.architecture.labels;
  if (labels.size() != classes) labels = numbered_labels(classes);
}

void Checkpoint::add(const std::string& name, TensorSource source) {
  const TensorInfo info = source.info();
  tensors_.push_back({name, info.type, info.rows - source.skipped_rows, info.columns});
  sources_.emplace(name, std::move(source));
}

std::optional<Tensor> Checkpoint::find(std::string_view name) const {
  const auto found = sources_.find(name);
  if (found == sources_.end()) return {};
  return found->second.load();
}

const std::string& Checkpoint::stored_name(const std::string& name) const {
  return sources_.at(name).saved.info.name;
}

}  // namespace paddock::weights
