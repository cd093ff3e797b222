#pragma once

#include <cstddef>
#include <span>

#include "model/kernels/tiles.h"

namespace paddock::kernels {

// Up to 32 rows of a weight matrix, repacked for `multiply`: a run of tiles if quantized, and
// otherwise the transpose, columns x 32.
struct Panel {
  WeightType type = WeightType::F32;
  const std::byte* data = nullptr;
};

size_t panel_bytes(WeightType type, size_t columns);

// `rows` holds `count` rows, at most 32, in GGUF's encoding. `panel` is zeroed and 64-byte aligned.
void pack_panel(WeightType type, const std::byte* rows, size_t count, size_t columns,
                std::byte* panel);

// Decodes one of the panel's rows.
void unpack_row(Panel panel, size_t row, std::span<float> values);

}  // namespace paddock::kernels
