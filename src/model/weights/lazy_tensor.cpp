#include "model/weights/lazy_tensor.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "model/weights/layout.h"

namespace paddock::weights {
namespace {

std::string place_of(const StoredTensor& stored) {
  return fmt::format("{}@{}", stored.file->path().string(), stored.offset);
}

}  // namespace

LazyTensor mapped(const StoredTensor& stored) {
  return {stored.info(), [stored] { return stored.map(); }, place_of(stored), true};
}

LazyTensor decoded(const StoredTensor& stored, size_t rows, size_t columns,
                   std::function<Tensor()> load) {
  return {{stored.name, WeightType::F32, rows, columns}, std::move(load), place_of(stored)};
}

LazyTensor changed(LazyTensor tensor, std::string_view step,
                   std::function<Tensor(const Tensor&)> change) {
  tensor.info.type = WeightType::F32;
  return {std::move(tensor.info),
          [load = std::move(tensor.load), change = std::move(change)] { return change(load()); },
          fmt::format("{} {}", tensor.origin, step)};
}

LazyTensor transposed(LazyTensor matrix) {
  std::swap(matrix.info.rows, matrix.info.columns);
  return {std::move(matrix.info), [load = std::move(matrix.load)] { return transposed(load()); },
          matrix.origin + " transposed"};
}

LazyTensor rows_of(LazyTensor matrix, size_t first, size_t count) {
  matrix.info.rows = count;
  matrix.origin += fmt::format(" rows {}+{}", first, count);
  matrix.load = [load = std::move(matrix.load), first, count] {
    Tensor part = load();
    part.data = {part.row(first), part.row(first + count)};
    part.rows = count;
    return part;
  };
  return matrix;
}

bool has_same_values(const LazyTensor& one, const LazyTensor& other) {
  if (one.origin == other.origin) return true;
  return one.is_mapped && other.is_mapped && one.info.type == other.info.type &&
         one.info.rows == other.info.rows && one.info.columns == other.info.columns &&
         std::memcmp(one.load().data.data(), other.load().data.data(), one.info.bytes()) == 0;
}

}  // namespace paddock::weights
