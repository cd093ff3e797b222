#pragma once

#include <memory>

#include "base/os/files.h"
#include "model/weights/model.h"

namespace paddock::weights {

// Opens a GGUF file of a family that Paddock knows, whoever wrote it. Tensors are mapped, not read,
// and each leaves memory when its owner is dropped; they may outlive the model.
//
// Throws Invalid for a file that is damaged, of another family, or has tensors of a type that the
// engine does not run.
std::unique_ptr<Model> open_gguf_model(const Path& file);

}  // namespace paddock::weights
