#include "model/weights/tensor.h"

#include <utility>

#include "base/os/mapped_region.h"

namespace paddock::weights {

Tensor map_tensor(const File& file, uint64_t offset, const TensorInfo& info) {
  const auto region = std::make_shared<const MappedRegion>(file, offset, info.bytes());
  return {info.type, info.rows, info.columns, region->bytes(), region};
}

Tensor tensor_of(std::vector<float> values, size_t rows) {
  const auto owner = std::make_shared<const std::vector<float>>(std::move(values));
  return {WeightType::F32, rows, owner->size() / rows, std::as_bytes(std::span(*owner)), owner};
}

std::vector<float> values_of(const Tensor& tensor) {
  std::vector<float> values(tensor.rows * tensor.columns);
  kernels::decode_row(tensor.type, tensor.data.data(), values);
  return values;
}

}  // namespace paddock::weights
