#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paddock::kernels {

// The instruction sets that were compiled in and that this CPU has, best first, such as "avx2".
std::vector<std::string> simd_targets();

// The one in use: the best, unless another was selected.
std::string simd_target();

// For tests and benchmarks. No kernel may be running. Throws Invalid for a name not listed.
void select_simd_target(std::string_view name);

}  // namespace paddock::kernels
