#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/files.h"

namespace paddock {

struct GpuInfo {
  std::string id;        // as --device names it: "CUDA0" or "ROCm0" is the first that is visible
  std::string selector;  // as CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES names it to a child
  std::string name;      // such as "NVIDIA L40S"
  uint64_t memory_bytes = 0;
  uint64_t free_bytes = 0;
  int compute_capability = 0;  // 89 for 8.9; 0 for AMD's
  std::string pci_address;     // such as "0000:3b:00.0"; empty if unknown

  // For a GPU that reports no memory of its own, such as a GB10. It is taken to have the host's.
  bool shares_host_memory = false;

  bool is_nvidia() const { return id.starts_with("CUDA"); }
  bool operator==(const GpuInfo&) const = default;
};

// The GPUs that this process may use, found without loading a driver: NVIDIA's in nvidia-smi's
// order, or else AMD's. None if there is no driver; one that fails is logged. It may take seconds.
std::vector<GpuInfo> find_gpus();

// Where `find_gpus` looks. A list that is set and empty hides every GPU.
struct GpuSources {
  std::optional<Path> nvidia_smi;
  Path root = "/";  // holds sys/ and dev/
  std::optional<std::string> cuda_visible_devices;
  std::optional<std::string> hip_visible_devices;
  std::optional<std::string> rocr_visible_devices;
};
std::vector<GpuInfo> find_gpus(const GpuSources& sources);

}  // namespace paddock
