#include "model/weights/config/architecture.h"

namespace paddock::weights {

LayerShape Architecture::layer(int index) const {
  const auto window_of = [&](int at) { return sliding_windows.empty() ? 0 : sliding_windows[at]; };
  LayerShape shape{.kv_heads = kv_heads,
                   .head_size = head_size,
                   .window = window_of(index),
                   .kv_layer = index,
                   .feed_forward_size =
                       feed_forward_sizes.empty() ? feed_forward_size : feed_forward_sizes[index]};
  if (local_attention && shape.window > 0) {
    shape.kv_heads = local_attention->kv_heads;
    shape.head_size = local_attention->head_size;
    shape.is_local = true;
  }
  if (index < kv_layers()) return shape;
  shape.kv_layer = kv_layers() - 1;
  while (shape.kv_layer >= 0 && window_of(shape.kv_layer) != shape.window) --shape.kv_layer;
  return shape;
}

}  // namespace paddock::weights
