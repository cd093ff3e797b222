#pragma once

#include "base/error.h"
#include "model/weights/config/architecture.h"
#include "model/weights/config/rope.h"

// What a model's settings must be for the engine's arithmetic, whichever file they came from.
// Numbers are judged as f32, which GGUF rounds them to, so what passes here passes once stored.
namespace paddock::weights {

// Each size must be at least 1 already.
void check_architecture(const Architecture& model, Problems& problems);

// Settings that pass give finite rotations.
void check_rope(const RopeSettings& rope, int head_size, Problems& problems);

}  // namespace paddock::weights
