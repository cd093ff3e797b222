#pragma once

#include <cstdint>

namespace paddock {

// An index into a model's vocabulary.
using Token = int32_t;

}  // namespace paddock
