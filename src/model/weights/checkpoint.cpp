#include "model/weights/checkpoint.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/config/architecture_fields.h"
#include "model/weights/saved_model.h"

namespace paddock::weights {
namespace {

struct Shape {
  size_t rows;  // 0 where the configuration leaves it to the tensor
  size_t columns;
};

// Of a module's weight.
Shape expected_shape(std::string_view module, const ModelConfig& config) {
  const Architecture& model = config.architecture;
  const size_t hidden = model.hidden_size;
  const size_t wide = model.feed_forward_size;
  const size_t head = model.head_size;
  const size_t queries = model.heads * head;
  const size_t keys = model.kv_heads * head;
  const size_t positions = model.context_length + config.first_position;

  if (module.ends_with("q_norm") || module.ends_with("k_norm")) return {1, head};
  if (module.ends_with("_norm")) return {1, hidden};
  if (module.ends_with("attn_q")) return {queries, hidden};
  if (module.ends_with("attn_k") || module.ends_with("attn_v")) return {keys, hidden};
  if (module.ends_with("attn_qkv")) return {queries + 2 * keys, hidden};
  if (module.ends_with("attn_output")) return {hidden, queries};
  if (module.ends_with("ffn_gate") || module.ends_with("ffn_up")) return {wide, hidden};
  if (module.ends_with("ffn_down")) return {hidden, wide};
  if (module == "position_embd") return {positions, hidden};
  if (module == "token_types") return {static_cast<size_t>(config.token_types), hidden};
  if (module == "output") return {static_cast<size_t>(model.vocabulary_size), hidden};
  if (module == "cls") return {hidden, hidden};
  return {0, hidden};
}

void check_shape(const TensorInfo& found, Shape expected) {
  if (expected.rows == 0) expected.rows = found.rows;
  if (found.rows == expected.rows && found.columns == expected.columns) return;
  fail(ErrorKind::Invalid,
       "tensor {} is {} x {}, but config.json makes it {} x {}; check that the two belong together",
       excerpt(found.name, 120), found.rows, found.columns, expected.rows, expected.columns);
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

  add_modules(saved, family.modules);
  config_.architecture.vocabulary_size = static_cast<int>(tensors_.front().rows);
  for (int layer = 0; layer < config_.architecture.layers; ++layer) {
    add_modules(saved, family.layer, fmt::format("blk.{}.", layer),
                fmt::format("{}.{}.", family.layer_prefix, layer));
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
    const std::string name = prefix + std::string(module.gguf_name);
    const std::string source_name = source_prefix + std::string(module.source_name);
    const auto [found, bias] = saved.take(source_name, family.stores_transposed && !prefix.empty());
    if (!found) {
      fail(ErrorKind::Invalid, "the checkpoint has no tensor {}.weight; {}", source_name,
           name == "output" ? "if the head shares the embedding, set tie_word_embeddings to true"
                            : "check that config.json describes these weights");
    }
    TensorSource weight{*found};
    if (family.rotary == Rotary::Pairs::Adjacent &&
        (module.gguf_name == "attn_q" || module.gguf_name == "attn_k")) {
      weight.rotary_head_size = config_.architecture.head_size;
    }
    if (name == "position_embd") weight.skipped_rows = config_.first_position;
    const TensorInfo info = weight.info();
    check_shape(info, expected_shape(name, config_));
    add(name + ".weight", weight);

    if (bias) {
      check_shape(bias->info, {1, name.ends_with("_norm") ? info.columns : info.rows});
      add(name + ".bias", {.saved = *bias, .rotary_head_size = weight.rotary_head_size});
    }
  }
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
