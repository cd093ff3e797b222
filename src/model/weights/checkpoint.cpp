#include "model/weights/checkpoint.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/config/architecture_fields.h"
#include "model/weights/tensor_shelf.h"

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

bool same_values(const TensorSource& first, const TensorSource& second) {
  const StoredTensor& one = first.stored;
  const StoredTensor& other = second.stored;
  if (first.update || second.update) return false;
  if (one.file == other.file && one.offset == other.offset) return true;
  if (one.dtype != other.dtype || one.shape != other.shape) return false;
  return std::memcmp(one.map().data.data(), other.map().data.data(), one.info().bytes()) == 0;
}

// Of two tied tensors a checkpoint may hold either. If it holds both, each stands for itself.
void complete_tie(TensorShelf& shelf, const std::string& embedding) {
  shelf.alias(embedding + ".weight", "lm_head.weight");
  shelf.alias("lm_head.weight", embedding + ".weight");
}

}  // namespace

struct Checkpoint::Shelves {
  TensorShelf base;
  TensorShelf adapter;
  LoraConfig lora;

  // Beside its factors, an adapter may hold the layers that they update, and whole trained layers.
  std::optional<StoredTensor> take(const std::string& module, const char* part) {
    auto original = base.take(module + part);
    if (auto updated = adapter.take(module + ".base_layer" + part)) return updated;
    if (auto trained = adapter.take(module + part)) return trained;
    return original;
  }
};

Checkpoint::Checkpoint(ModelConfig config, std::span<const Path> files,
                       const std::optional<Adapter>& adapter)
    : config_(std::move(config)), threads_(adapter ? adapter->threads : 1) {
  Shelves shelves{TensorShelf(files),
                  TensorShelf(adapter ? std::span(&adapter->file, 1) : std::span<const Path>()),
                  adapter ? adapter->config : LoraConfig()};
  const Family& family = *config_.family;
  if (config_.is_tied) complete_tie(shelves.base, std::string(family.modules.front().source_name));

  add_modules(shelves, family.modules);
  config_.architecture.vocabulary_size = static_cast<int>(tensors_.front().rows);
  for (int layer = 0; layer < config_.architecture.layers; ++layer) {
    add_modules(shelves, family.layer, fmt::format("blk.{}.", layer),
                fmt::format("{}.{}.", family.layer_prefix, layer));
  }
  if (config_.is_classifier) {
    add_classifier(shelves);
  } else if (family.is_decoder) {
    add_head(shelves);
  }

  ignored_ = shelves.base.leftovers();
  if (const auto unmerged = shelves.adapter.leftovers(); !unmerged.empty()) {
    fail(ErrorKind::Invalid,
         "the adapter's {} has no place in this {}; name the model that it was trained on with "
         "--base, or merge it with peft's merge_and_unload()",
         excerpt(unmerged.front(), 120), excerpt(config_.class_name));
  }
}

void Checkpoint::add_modules(Shelves& shelves, std::span<const Module> modules,
                             const std::string& prefix, const std::string& source_prefix) {
  const Family& family = *config_.family;
  for (const Module& module : modules) {
    const std::string name = prefix + std::string(module.gguf_name);
    const std::string source_name = source_prefix + std::string(module.source_name);
    const auto stored = shelves.take(source_name, ".weight");
    if (!stored) {
      fail(ErrorKind::Invalid, "the checkpoint has no tensor {}.weight; {}", source_name,
           name == "output" ? "if the head shares the embedding, set tie_word_embeddings to true"
                            : "check that config.json describes these weights");
    }
    TensorSource weight{
        .stored = *stored,
        .is_transposed = family.stores_transposed && !prefix.empty() && stored->shape.size() == 2,
        .update = take_update(shelves.adapter, shelves.lora, source_name)};
    if (family.rotary == Rotary::Pairs::Adjacent &&
        (module.gguf_name == "attn_q" || module.gguf_name == "attn_k")) {
      weight.rotary_head_size = config_.architecture.head_size;
    }
    if (name == "position_embd") weight.skipped_rows = config_.first_position;
    const TensorInfo info = weight.info();
    check_shape(info, expected_shape(name, config_));
    add(name + ".weight", weight);

    if (const auto bias = shelves.take(source_name, ".bias")) {
      check_shape(bias->info(), {1, name.ends_with("_norm") ? info.columns : info.rows});
      add(name + ".bias", {.stored = *bias, .rotary_head_size = weight.rotary_head_size});
    }
  }
}

void Checkpoint::add_head(Shelves& shelves) {
  add_modules(shelves, std::array{Module{"output", "lm_head"}});
  if (tensors_.back().name == "output.weight" &&
      same_values(sources_.at("output.weight"), sources_.at("token_embd.weight"))) {
    sources_.erase("output.weight");
    tensors_.pop_back();
  }
}

void Checkpoint::add_classifier(Shelves& shelves) {
  add_modules(shelves, config_.family->classifier);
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
  return found->second.load(threads_);
}

const std::string& Checkpoint::stored_name(const std::string& name) const {
  return sources_.at(name).stored.name;
}

}  // namespace paddock::weights
