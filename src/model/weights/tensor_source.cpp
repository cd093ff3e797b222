#include "model/weights/tensor_source.h"

#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/layout.h"

namespace paddock::weights {
namespace {

bool fits(const StoredUpdate& update, TensorInfo matrix) {
  if (update.is_embedding) std::swap(matrix.rows, matrix.columns);
  const TensorInfo a = update.a.info();
  const TensorInfo b = update.b.info();
  return b.rows == matrix.rows && b.columns == a.rows && a.columns == matrix.columns &&
         (!update.row_lengths || update.row_lengths->info().size() == matrix.rows);
}

LoraUpdate load_update(const StoredUpdate& stored) {
  if (stored.is_embedding) {
    return {transposed(stored.a.map()), transposed(stored.b.map()), stored.scale};
  }
  return {stored.b.map(), stored.a.map(), stored.scale,
          stored.row_lengths.transform(&StoredTensor::map)};
}

}  // namespace

std::optional<StoredUpdate> take_update(TensorShelf& adapter, const LoraConfig& config,
                                        const std::string& module) {
  auto a = adapter.take(module + ".lora_embedding_A");
  const bool is_embedding = a.has_value();
  if (!is_embedding) a = adapter.take(module + ".lora_A.weight");
  if (!a) return {};
  const auto b = adapter.take(module + (is_embedding ? ".lora_embedding_B" : ".lora_B.weight"));
  if (!b) {
    fail(ErrorKind::Invalid, "the adapter has {} without its other half; save it again",
         excerpt(a->name, 120));
  }
  const float scale = config.scale(a->name.substr(0, a->name.rfind(".lora_")), a->info().rows);
  if (is_embedding) return StoredUpdate{*a, *b, true, scale};
  return StoredUpdate{*a, *b, false, scale, adapter.take(module + ".lora_magnitude_vector")};
}

TensorInfo TensorSource::info() const {
  TensorInfo info = stored.info();
  if (is_transposed) std::swap(info.rows, info.columns);
  if (!update) return info;
  if (!fits(*update, info)) {
    fail(ErrorKind::Invalid,
         "the adapter's {} does not fit the base's {} x {} matrix; name the model that it was "
         "trained on with --base",
         excerpt(update->a.name, 120), info.rows, info.columns);
  }
  info.type = WeightType::F32;
  return info;
}

Tensor TensorSource::load(int threads) const {
  Tensor tensor = stored.map();
  if (is_transposed) tensor = transposed(tensor);
  if (update) tensor = merge(tensor, load_update(*update), threads);
  if (rotary_head_size != 0) tensor = with_adjacent_pairs(tensor, rotary_head_size);
  tensor.rows -= skipped_rows;
  tensor.data = tensor.data.last(tensor.rows * kernels::row_bytes(tensor.type, tensor.columns));
  return tensor;
}

}  // namespace paddock::weights
