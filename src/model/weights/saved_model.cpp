#include "model/weights/saved_model.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/adapters/module_update.h"
#include "model/weights/adapters/update_math.h"

namespace paddock::weights {
namespace {

[[noreturn]] void refuse_missing_rows(const std::string& module, size_t rows, size_t wanted) {
  fail(ErrorKind::Invalid,
       "the adapter was trained with {} tokens, but the base's {} has {} and the adapter lacks the "
       "rest; save it with save_embedding_layers=True or with that module in modules_to_save, or "
       "name the resized model with --base",
       wanted, module, rows);
}

const std::vector<size_t>* find_trained_tokens(const AdapterConfig& config,
                                               const std::string& module) {
  // The empty name, which fits any module, is the last to be tried.
  for (const auto& [ending, tokens] : config.trained_tokens | std::views::reverse) {
    if (is_listed({ending}, module)) return &tokens;
  }
  return nullptr;
}

}  // namespace

SavedModel::SavedModel(std::span<const Path> files, const Quantization& quantization,
                       const std::optional<Adapter>& adapter, Outline outline)
    : outline_(std::move(outline)), base_(TensorShelf(files), quantization) {
  if (!adapter) return;
  adapter_.emplace(*adapter);
  if (adapter_->trained.shelf().names().empty()) {
    fail(ErrorKind::Invalid,
         "the adapter has no trained tensors; if training was sharded, gather the weights and save "
         "it again");
  }
  for (const std::string& module : {outline_.embedding, std::string(kHead)}) {
    for (const ModuleReader* reader : {&adapter_->frozen, &adapter_->trained}) {
      const StoredTensor* whole = reader->shelf().find(module + ".weight");
      if (whole != nullptr) vocabulary_size_ = whole->info().rows;
    }
  }
  // transformers does not tie two tensors that differ, whatever the config says.
  if (!outline_.is_tied) return;
  const auto embedding = base_.take_weight(outline_.embedding);
  const auto head = base_.take_weight(kHead);
  if (embedding && head) outline_.is_tied = has_same_values(*embedding, *head);
}

SavedModule SavedModel::take(const std::string& module, bool is_transposed) {
  SavedModule saved{base_.take_weight(in_base(module), is_transposed),
                    base_.take_bias(in_base(module))};
  // Of two tied tensors a checkpoint may hold either. If it holds both, each stands for itself.
  if (const auto twin = tied_to(module); twin && !saved.weight) {
    saved.weight = base_.take_weight(*twin);
  }
  if (!adapter_) return saved;

  if (auto weight = take_adapters_weight(module, is_transposed)) saved.weight = std::move(weight);
  for (ModuleReader* reader : {&adapter_->frozen, &adapter_->trained}) {
    if (auto bias = reader->take_bias(module)) saved.bias = std::move(bias);
  }
  if (!saved.weight) return saved;
  replace_trained_tokens(module, *saved.weight);
  fit_vocabulary(module, *saved.weight);
  apply_update(module, is_transposed, saved);
  return saved;
}

std::optional<LazyTensor> SavedModel::take_parameter(const std::string& name) {
  std::optional<StoredTensor> stored = base_.shelf().take(in_base(name));
  if (adapter_) {
    if (auto trained = adapter_->trained.shelf().take(name)) stored = std::move(trained);
  }
  return stored.transform(mapped);
}

std::vector<std::string> SavedModel::finish(std::string_view class_name) const {
  if (adapter_) {
    if (const auto unmerged = adapter_->trained.shelf().leftovers(); !unmerged.empty()) {
      fail(ErrorKind::Invalid,
           "the adapter's {} has no place in this {}; name the model that it was trained on with "
           "--base, or merge it with peft's merge_and_unload()",
           excerpt(unmerged.front(), 120), excerpt(class_name));
    }
  }
  return base_.shelf().leftovers();
}

std::string SavedModel::in_base(const std::string& module) const {
  const std::string prefix = outline_.layer_prefix + ".";
  if (!adapter_ || adapter_->config.source_layers.empty() || !module.starts_with(prefix)) {
    return module;
  }
  const size_t end = module.find('.', prefix.size());
  const int64_t layer = parse_integer(module.substr(prefix.size(), end - prefix.size())).value();
  return fmt::format("{}{}{}", prefix, adapter_->config.source_layers.at(layer),
                     module.substr(end));
}

std::optional<std::string> SavedModel::tied_to(const std::string& module) const {
  if (!outline_.is_tied) return {};
  if (module == kHead) return outline_.embedding;
  return module == outline_.embedding ? std::optional<std::string>(kHead) : std::nullopt;
}

// A module in modules_to_save has a copy of its own. Any other whole tensor is loaded into the
// base's, which a tied module shares.
std::optional<LazyTensor> SavedModel::take_adapters_weight(const std::string& module,
                                                           bool is_transposed) {
  AdapterShelf& adapter = adapter_.value();
  if (auto trained = adapter.trained.take_weight(module, is_transposed)) return trained;
  const std::optional<std::string> twin = tied_to(module);
  if (twin && (adapter.config.keeps_tie || !is_listed(adapter.config.modules_to_save, *twin))) {
    if (auto shared = adapter.trained.take_weight(*twin)) return shared;
  }
  if (auto frozen = adapter.frozen.take_weight(module, is_transposed)) return frozen;
  return twin ? adapter.frozen.take_weight(*twin) : std::nullopt;
}

// resize_token_embeddings keeps the first rows of both matrices, and makes up any more at random.
void SavedModel::fit_vocabulary(const std::string& module, LazyTensor& weight) {
  if (vocabulary_size_ == 0 || (module != outline_.embedding && module != kHead)) return;
  const size_t rows = weight.info.rows;
  if (rows < vocabulary_size_) refuse_missing_rows(module, rows, vocabulary_size_);
  if (rows > vocabulary_size_) weight = rows_of(weight, 0, vocabulary_size_);
}

// Despite its name, trainable_tokens_delta holds the rows themselves.
void SavedModel::replace_trained_tokens(const std::string& module, LazyTensor& weight) {
  constexpr const char* kRows = ".trainable_tokens_delta";
  AdapterShelf& adapter = adapter_.value();
  std::optional<StoredTensor> rows = adapter.trained.shelf().take(module + kRows);
  adapter.trained.shelf().take(module + ".trainable_tokens_original");
  const std::vector<size_t>* tokens = rows ? find_trained_tokens(adapter.config, module) : nullptr;
  if (module == kHead && outline_.is_tied) {
    if (!rows) rows = adapter.trained.shelf().take(outline_.embedding + kRows);
    if (tokens == nullptr) tokens = find_trained_tokens(adapter.config, outline_.embedding);
  }
  if (!rows) return;
  require_fit(tokens != nullptr && tokens->size() == rows->info().rows &&
                  rows->info().columns == weight.info.columns,
              *rows, weight.info);

  // The matrix may grow by tokens that are all trained.
  const size_t height = std::max(weight.info.rows, std::ranges::max(*tokens) + 1);
  const std::set<size_t> distinct(tokens->begin(), tokens->end());
  const auto added = std::distance(distinct.lower_bound(weight.info.rows), distinct.end());
  if (weight.info.rows + added < height) refuse_missing_rows(module, weight.info.rows, height);
  if (added > 0) vocabulary_size_ = std::max(vocabulary_size_, height);
  weight = changed(weight, rows->name, [=, places = *tokens](const Tensor& matrix) {
    return replace_rows(matrix, height, places, rows->map());
  });
  weight.info.rows = height;
}

void SavedModel::apply_update(const std::string& module, bool is_transposed, SavedModule& saved) {
  LazyTensor& weight = saved.weight.value();
  const std::optional<ExpertMatrix> expert = parse_expert_matrix(in_base(module));
  const std::optional<ModuleUpdate> update = take_update(
      adapter_.value(),
      {module, weight.info, is_transposed, expert ? base_.count_experts(expert->experts) : 0});
  if (!update) return;
  weight = changed(weight, update->name, update->of_weight);

  const size_t outputs = weight.info.rows;
  if (update->adds_bias && !saved.bias) {
    has_added_bias_ = true;
    saved.bias = {{update->name, WeightType::F32, 1, outputs},
                  [=] { return zero_matrix(1, outputs); }};
  }
  // The caller refuses a bias of another size.
  if (update->of_bias && saved.bias && saved.bias->info.size() == outputs) {
    saved.bias = changed(*saved.bias, update->name, update->of_bias);
  }
}

}  // namespace paddock::weights
