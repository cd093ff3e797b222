#pragma once

#include <optional>

#include "model/vllm/launch.h"
#include "storage/artifacts/manifest.h"

namespace paddock::vllm {

// What an operator gives a worker for vLLM.
struct Options {
  std::string program = "vllm";
  std::vector<std::string> arguments;        // for the chat model's
  std::optional<uint64_t> gpu_memory_bytes;  // on each GPU, for both models; by default 90%
  int threads = 1;                           // on the CPU
};

// The GPUs that `devices` names, which may be "cpu". By default the first 1, 2, 4 or 8, since they
// must divide a model's heads. Throws Invalid for one that is not among `present`.
std::vector<GpuInfo> choose_gpus(const std::vector<std::string>& devices,
                                 const std::vector<GpuInfo>& present);

struct Artifact {
  Path folder;
  artifacts::Manifest manifest;
};

// A worker's processes.
struct Plan {
  std::optional<Launch> chat;
  std::optional<Launch> reward;  // on the first GPU
};

// Divides the memory between them. `kv_memory_bytes` is the chat model's. Throws Invalid if the
// weights alone would not fit.
Plan make_plan(const std::optional<Artifact>& chat, const std::optional<Artifact>& reward,
               const Options& options, const std::vector<GpuInfo>& gpus,
               std::optional<uint64_t> kv_memory_bytes);

}  // namespace paddock::vllm
