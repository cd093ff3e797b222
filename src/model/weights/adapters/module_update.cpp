#include "model/weights/adapters/module_update.h"

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/adapters/update_math.h"

namespace paddock::weights {
namespace {

using MaybeUpdate = std::optional<ModuleUpdate>;

ModuleUpdate that_adds(const StoredTensor& tensor, const ModuleUpdate::Change& addition) {
  return {.name = tensor.name, .of_weight = addition, .addition = addition};
}

// scale * B * diag(E) * A, of which training may have pruned every rank.
MaybeUpdate take_adalora(AdapterShelf& adapter, const UpdatedModule& module) {
  const auto a = adapter.trained.shelf().take(module.name + ".lora_A");
  if (!a) return {};
  const StoredTensor b = require_partner(adapter, module.name + ".lora_B", *a);
  const StoredTensor e = require_partner(adapter, module.name + ".lora_E", *a);
  if (a->bytes == 0 && b.bytes == 0) return {};
  const TensorInfo& weight = module.weight;
  require_fit(multiply_to(b, *a, weight.rows, weight.columns) && e.info().size() == a->info().rows,
              *a, weight);
  const float scale = adapter.config.scale("", adapter.config.rank + 1e-5);
  return that_adds(*a, [=, threads = adapter.threads](const Tensor& matrix) {
    return merge(matrix, {b.map(), scale_rows(a->map(), e.map()), scale}, threads);
  });
}

// A column of factors scales the outputs, and a row the inputs.
MaybeUpdate take_ia3(AdapterShelf& adapter, const UpdatedModule& module) {
  const auto factors = adapter.trained.shelf().take(module.name + ".ia3_l");
  if (!factors) return {};
  const TensorInfo info = factors->info();
  const auto across = [=](const Tensor& row) { return scale_entries(row, factors->map()); };
  if (info.columns == 1 && info.rows == module.weight.rows) {
    return ModuleUpdate{
        .name = factors->name,
        .of_weight = [=](const Tensor& matrix) { return scale_rows(matrix, factors->map()); },
        .of_bias = across};
  }
  require_fit(info.rows == 1 && info.columns == module.weight.columns, *factors, module.weight);
  return ModuleUpdate{.name = factors->name, .of_weight = across};
}

// A matrix that is saved whole, or as the factors NAME_a and NAME_b.
std::optional<LazyTensor> take_factored(AdapterShelf& adapter, const std::string& name,
                                        const TensorInfo& weight) {
  if (const auto whole = adapter.trained.shelf().take(name)) return mapped(*whole);
  const auto left = adapter.trained.shelf().take(name + "_a");
  if (!left) return {};
  const StoredTensor right = require_partner(adapter, name + "_b", *left);
  require_fit(left->info().columns == right.info().rows, *left, weight);
  return decoded(*left, left->info().rows, right.info().columns, [=, threads = adapter.threads] {
    return matrix_product(left->map(), right.map(), threads);
  });
}

// scale * (W1 * W2), entry by entry.
MaybeUpdate take_loha(AdapterShelf& adapter, const UpdatedModule& module) {
  const StoredTensor* named = adapter.trained.shelf().find(module.name + ".hada_w1_a");
  if (named == nullptr) return {};
  const TensorInfo& weight = module.weight;
  const auto first = take_factored(adapter, module.name + ".hada_w1", weight);
  const auto second = take_factored(adapter, module.name + ".hada_w2", weight);
  for (const auto& each : {first, second}) {
    require_fit(each && each->info.rows == weight.rows && each->info.columns == weight.columns,
                *named, weight);
  }
  const float scale = adapter.config.scale(whole_module_name(*named, ".hada_"),
                                           static_cast<double>(named->info().columns));
  return that_adds(*named, [=](const Tensor& matrix) {
    return add_scaled(matrix, scale_entries(first.value().load(), second.value().load()), scale);
  });
}

MaybeUpdate take_lokr(AdapterShelf& adapter, const UpdatedModule& module) {
  const TensorInfo& weight = module.weight;
  const auto outer = take_factored(adapter, module.name + ".lokr_w1", weight);
  if (!outer) return {};
  const StoredTensor named{.name = outer->info.name};
  const auto inner = take_factored(adapter, module.name + ".lokr_w2", weight);
  require_fit(inner && outer->info.rows * inner->info.rows == weight.rows &&
                  outer->info.columns * inner->info.columns == weight.columns,
              named, weight);
  const AdapterConfig& config = adapter.config;
  const std::string whole_name = whole_module_name(named, ".lokr_");
  const float scale = config.scale(whole_name, config.ranks.find(whole_name).value_or(config.rank));
  return that_adds(named, [=](const Tensor& matrix) {
    return add_scaled(matrix, kronecker_product(outer->load(), inner.value().load()), scale);
  });
}

// diag(b) * B * diag(d) * A, where all modules share the corners of one random A and B.
MaybeUpdate take_vera(AdapterShelf& adapter, const UpdatedModule& module) {
  const auto of_outputs = adapter.trained.shelf().take(module.name + ".vera_lambda_b");
  if (!of_outputs) return {};
  const StoredTensor of_ranks =
      require_partner(adapter, module.name + ".vera_lambda_d", *of_outputs);
  const StoredTensor a = require_partner(adapter, "vera_A", *of_outputs);
  const StoredTensor b = require_partner(adapter, "vera_B", *of_outputs);
  const size_t rank = of_ranks.info().size();
  const TensorInfo& weight = module.weight;
  require_fit(of_outputs->info().size() == weight.rows && b.info().rows >= weight.rows &&
                  b.info().columns == rank && a.info().rows == rank &&
                  a.info().columns >= weight.columns,
              *of_outputs, weight);
  return that_adds(*of_outputs, [=, threads = adapter.threads](const Tensor& matrix) {
    return merge(matrix,
                 {scale_rows(submatrix(b.map(), 0, matrix.rows, 0, rank), of_outputs->map()),
                  scale_rows(submatrix(a.map(), 0, rank, 0, matrix.columns), of_ranks.map())},
                 threads);
  });
}

}  // namespace

std::optional<ModuleUpdate> take_update(AdapterShelf& adapter, const UpdatedModule& module) {
  switch (adapter.config.kind) {
    case AdapterConfig::Kind::Lora:
      return take_lora_update(adapter, module);
    case AdapterConfig::Kind::AdaLora:
      return take_adalora(adapter, module);
    case AdapterConfig::Kind::Ia3:
      return take_ia3(adapter, module);
    case AdapterConfig::Kind::LoHa:
      return take_loha(adapter, module);
    case AdapterConfig::Kind::LoKr:
      return take_lokr(adapter, module);
    case AdapterConfig::Kind::Vera:
      return take_vera(adapter, module);
    case AdapterConfig::Kind::Whole:
      break;
  }
  return {};
}

StoredTensor require_partner(AdapterShelf& adapter, const std::string& name,
                             const StoredTensor& found) {
  if (const auto partner = adapter.trained.shelf().take(name)) return *partner;
  fail(ErrorKind::Invalid, "the adapter has {} without {}; save it again", excerpt(found.name, 120),
       name);
}

void require_fit(bool fits, const StoredTensor& tensor, const TensorInfo& weight) {
  if (fits) return;
  fail(ErrorKind::Invalid,
       "the adapter's {} does not fit the base's {} x {} matrix; name the model that it was "
       "trained on with --base",
       excerpt(tensor.name, 120), weight.rows, weight.columns);
}

bool multiply_to(const StoredTensor& left, const StoredTensor& right, size_t rows, size_t columns) {
  return left.info().rows == rows && left.info().columns == right.info().rows &&
         right.info().columns == columns;
}

}  // namespace paddock::weights
