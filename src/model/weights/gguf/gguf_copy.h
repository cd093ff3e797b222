#pragma once

#include "base/os/files.h"

namespace paddock::weights {

// Copies a GGUF file without its vocabulary and its classifier's head.
void copy_without_head(const Path& from, const Path& to);

}  // namespace paddock::weights
