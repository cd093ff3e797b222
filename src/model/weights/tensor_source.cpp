#include "model/weights/tensor_source.h"

#include "model/weights/layout.h"

namespace paddock::weights {

Tensor TensorSource::load() const {
  Tensor tensor = saved.load();
  if (rotary_head_size != 0) tensor = with_adjacent_pairs(tensor, rotary_head_size);
  tensor.rows -= skipped_rows;
  tensor.data = tensor.data.last(tensor.rows * kernels::row_bytes(tensor.type, tensor.columns));
  return tensor;
}

}  // namespace paddock::weights
