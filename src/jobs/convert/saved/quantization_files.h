#pragma once

#include "base/json/json.h"
#include "model/weights/quantized/quantization.h"
#include "storage/hub/snapshot.h"

namespace paddock::convert {

// How a checkpoint is quantized, by its config.json or by the file that AutoGPTQ or AutoAWQ wrote
// beside it. It removes those settings from `config`, which then describes the dequantized model.
// Throws Invalid, with the way out, for weights that Paddock cannot read.
weights::Quantization take_quantization(hub::Snapshot& snapshot, Json& config);

}  // namespace paddock::convert
