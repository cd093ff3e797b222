#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "model/weights/adapters/leading_part.h"
#include "model/weights/adapters/module_update.h"
#include "model/weights/adapters/update_math.h"
#include "model/weights/layout.h"

namespace paddock::weights {
namespace {

using Change = ModuleUpdate::Change;

// The base without what PiSSA took out of it. A matrix is loaded several times, and its singular
// vectors are slow to find and no larger than its factors, so they are kept.
Change without_pissa_part(size_t rank, int threads) {
  struct Found {
    std::once_flag once;
    Tensor vectors;
  };
  return [=, found = std::make_shared<Found>()](const Tensor& matrix) {
    std::call_once(found->once,
                   [&] { found->vectors = leading_singular_vectors(matrix, rank, threads); });
    const Tensor images = matrix_product(matrix, transposed(found->vectors), threads);
    return merge(matrix, {images, found->vectors, -1}, threads);
  };
}

Change without_olora_part(size_t rank, float scale, int threads) {
  return [=](const Tensor& matrix) {
    const Tensor basis = basis_of_first_columns(matrix, rank);
    return merge(matrix, {transposed(basis), matrix_product(basis, matrix, threads), -scale},
                 threads);
  };
}

// peft adapts an embedding as the transpose of a linear layer.
Change across_transpose(Change change) {
  if (!change) return {};
  return [change = std::move(change)](const Tensor& matrix) {
    return transposed(change(transposed(matrix)));
  };
}

// `a` and `b` are the factors, with which b * a has the shape of `matrix`.
ModuleUpdate low_rank_update(AdapterShelf& adapter, const std::string& module,
                             const StoredTensor& a, const StoredTensor& b, const TensorInfo& matrix,
                             float scale) {
  TensorShelf& shelf = adapter.trained.shelf();
  auto lengths = shelf.take(module + ".lora_magnitude_vector");
  if (!lengths) lengths = shelf.take(module + ".lora_magnitude_vector.weight");
  require_fit(multiply_to(b, a, matrix.rows, matrix.columns) &&
                  (!lengths || lengths->info().size() == matrix.rows),
              a, matrix);
  const int threads = adapter.threads;
  const auto adding = [=](const std::optional<StoredTensor>& row_lengths) -> Change {
    return [=](const Tensor& base) {
      return merge(base, {b.map(), a.map(), scale, row_lengths.transform(&StoredTensor::map)},
                   threads);
    };
  };
  if (adapter.config.start == AdapterConfig::Start::KeepsBase) {
    return {.name = a.name, .of_weight = adding(lengths), .addition = adding({})};
  }

  const size_t rank = a.info().rows;
  require_fit(rank <= std::min(matrix.rows, matrix.columns), a, matrix);
  const Change residual = adapter.config.start == AdapterConfig::Start::Pissa
                              ? without_pissa_part(rank, threads)
                              : without_olora_part(rank, scale, threads);
  return {.name = a.name, .of_weight = [=, add = adding(lengths)](const Tensor& base) {
            return add(residual(base));
          }};
}

// With target_parameters, one pair of factors serves the same matrix of all of a layer's experts.
// A has each expert's rows together, and B has their columns interleaved.
std::optional<ModuleUpdate> take_fused_update(AdapterShelf& adapter, const UpdatedModule& module,
                                              const ExpertMatrix& expert) {
  const size_t outputs = module.weight.rows * expert.parts;
  const size_t inputs = module.weight.columns;
  const size_t experts = module.experts;
  // Only their shapes tell which of the two fused tensors each nested pair is for.
  for (const char* nesting : {"", ".base_layer"}) {
    const std::string stem = expert.experts + nesting;
    const StoredTensor* found = adapter.trained.shelf().find(stem + ".lora_A.weight");
    if (found == nullptr) continue;
    const StoredTensor a = *found;
    const StoredTensor b = require_partner(adapter, stem + ".lora_B.weight", a);
    const bool fits_swapped = multiply_to(b, a, inputs, outputs);
    const bool fits = multiply_to(b, a, outputs, inputs);
    if (!fits && !fits_swapped) continue;
    const bool is_swapped = fits_swapped && (!fits || adapter.config.has_early_expert_layout);
    require_fit(expert.index < experts && a.info().rows % experts == 0, a, module.weight);
    adapter.trained.shelf().take(stem + ".lora_A.weight");

    const size_t rank = a.info().rows / experts;
    const float scale = adapter.config.scale(
        fmt::format("{}.{}", whole_module_name(a, ".lora_"), expert.fused_name),
        static_cast<double>(rank));
    const Change addition = [=, threads = adapter.threads, index = expert.index,
                             part = expert.part](const Tensor& matrix) {
      const size_t first = part * matrix.rows;
      if (!is_swapped) {
        return merge(matrix,
                     {submatrix(b.map(), first, matrix.rows, index, rank, experts),
                      submatrix(a.map(), index * rank, rank, 0, inputs), scale},
                     threads);
      }
      return merge(matrix,
                   {transposed(submatrix(a.map(), index * rank, rank, first, matrix.rows)),
                    transposed(submatrix(b.map(), 0, inputs, index, rank, experts)), scale},
                   threads);
    };
    return ModuleUpdate{.name = a.name, .of_weight = addition, .addition = addition};
  }
  return {};
}

}  // namespace

std::optional<ModuleUpdate> take_lora_update(AdapterShelf& adapter, const UpdatedModule& module) {
  TensorShelf& shelf = adapter.trained.shelf();
  auto a = shelf.take(module.name + ".lora_embedding_A");
  const bool is_embedding = a.has_value();
  if (!is_embedding) a = shelf.take(module.name + ".lora_A.weight");
  if (!a) {
    const std::optional<ExpertMatrix> expert = parse_expert_matrix(module.name);
    return expert ? take_fused_update(adapter, module, *expert) : std::nullopt;
  }
  const StoredTensor b = require_partner(
      adapter, module.name + (is_embedding ? ".lora_embedding_B" : ".lora_B.weight"), *a);

  // A parameter that is targeted by name is adapted as it is stored, and OLoRA starts so too.
  const AdapterConfig& config = adapter.config;
  const bool is_parameter = is_listed(config.target_parameters, module.name + ".weight");
  if (module.is_transposed && config.start == AdapterConfig::Start::Olora) {
    fail(ErrorKind::Invalid,
         "OLoRA cannot be merged into transposed layers, such as GPT-2's; merge it with peft's "
         "merge_and_unload() and submit the result");
  }
  const bool is_across = is_embedding || (is_parameter && module.is_transposed);
  TensorInfo matrix = module.weight;
  if (is_across) std::swap(matrix.rows, matrix.columns);
  const float scale =
      config.scale(whole_module_name(*a, ".lora_") + (is_parameter ? ".weight" : ""),
                   static_cast<double>(a->info().rows));
  ModuleUpdate update = low_rank_update(adapter, module.name, *a, b, matrix, scale);
  if (is_across) {
    update.of_weight = across_transpose(update.of_weight);
    update.addition = across_transpose(update.addition);
  }

  if (const auto bias = shelf.take(module.name + ".lora_B.bias")) {
    require_fit(bias->info().size() == module.weight.rows, *bias, module.weight);
    update.adds_bias = true;
    update.of_bias = [=](const Tensor& base) { return add_scaled(base, bias->map(), scale); };
  }
  return update;
}

}  // namespace paddock::weights
