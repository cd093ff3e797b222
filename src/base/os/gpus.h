#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace paddock {

struct GpuInfo {
  std::string id;        // as --device names it: "CUDA0" or "ROCm0" is the first that is visible
  std::string selector;  // as CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES names it to a child
  std::string name;      // such as "NVIDIA L40S"
  uint64_t memory_bytes = 0;
  uint64_t free_bytes = 0;
  int compute_capability = 0;  // 89 for 8.9; 0 for AMD's

  bool is_nvidia() const { return id.starts_with("CUDA"); }
  bool operator==(const GpuInfo&) const = default;
};

// The GPUs that this process may use, found without loading a driver. None if there is no driver.
std::vector<GpuInfo> find_gpus();

}  // namespace paddock
