#pragma once

#include <optional>
#include <string>

#include "model/llama/libllama.h"

namespace paddock::llama {

// Throws Invalid if this build of llama.cpp has no kernels for the GPU, on which it would abort at
// the first step. Gives a warning if it has only PTX, which the driver must compile.
std::optional<std::string> check_kernels(const Gpu& gpu);

}  // namespace paddock::llama
