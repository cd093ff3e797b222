#pragma once

#include "model/weights/config/architecture.h"
#include "model/weights/tensor.h"

// What the engine and the quantizer take for granted, whichever format a model came in.
namespace paddock::fuzz {

void expect_runnable(const weights::Architecture& model);

// Reads all of its values too.
void expect_whole(const weights::Tensor& tensor, const weights::TensorInfo& info);

}  // namespace paddock::fuzz
