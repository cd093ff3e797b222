#include "model/llama/cuda_kernels.h"

#include <algorithm>

#include "base/error.h"

namespace paddock::llama {
namespace {

std::string dotted(int capability) {
  return fmt::format("{}.{}", capability / 10, capability % 10);
}

// Machine code runs on later GPUs of the same major version. A build does not tell which of its
// architectures are only PTX, but llama.cpp's default list has machine code from 8.6 on.
bool has_machine_code(const Gpu& gpu) {
  constexpr int kFirstReal = 86;
  const bool is_default_list = std::ranges::contains(gpu.built_for, kFirstReal);
  return std::ranges::any_of(gpu.built_for, [&](int built) {
    const bool runs = built / 10 == gpu.compute_capability / 10 && built <= gpu.compute_capability;
    return runs && (!is_default_list || built >= kFirstReal);
  });
}

}  // namespace

std::optional<std::string> check_kernels(const Gpu& gpu) {
  if (gpu.compute_capability == 0 || gpu.built_for.empty()) return std::nullopt;
  if (const int oldest = std::ranges::min(gpu.built_for); gpu.compute_capability < oldest) {
    fail(ErrorKind::Invalid,
         "this build of llama.cpp has no kernels for the {} ({}): its compute capability is {}, "
         "and they need {} or more; build with PADDOCK_BUILD=llama for Vulkan or with your own "
         "llama.cpp in PADDOCK_LLAMA_PREFIX, or use --device cpu",
         gpu.name, gpu.id, dotted(gpu.compute_capability), dotted(oldest));
  }
  if (has_machine_code(gpu)) return std::nullopt;
  return fmt::format(
      "this build of llama.cpp has only PTX for the {}, so the first replies wait for the driver "
      "to "
      "compile it, and fail if the driver is older than the build's CUDA; use vLLM, or your own "
      "llama.cpp in PADDOCK_LLAMA_PREFIX",
      gpu.name);
}

}  // namespace paddock::llama
