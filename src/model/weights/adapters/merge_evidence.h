#pragma once

#include <span>

#include "model/weights/adapters/adapter_config.h"
#include "model/weights/quantized/quantization.h"

namespace paddock::weights {

// What some weights show about an adapter that lies beside them.
enum class MergeEvidence {
  Unmerged,  // or it would do no harm to merge it twice
  Merged,
  Unclear,
};

// Merged weights are the base's plus the adapter's update, and the base's are all but orthogonal to
// the update. So the weights' projection on the update, as a multiple of it, is near 1 if they
// are merged and near 0 if not. It reads a sample of the adapted matrices.
MergeEvidence find_merge_evidence(std::span<const Path> files, const Quantization& quantization,
                                  const Adapter& adapter, bool has_transposed_layers);

}  // namespace paddock::weights
