#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/gpus.h"
#include "base/os/process.h"

// vLLM is a program that a worker starts. It gets token ids and gives token ids or logits.
namespace paddock::vllm {

// The name by which every call asks for the one model.
inline constexpr std::string_view kModelName = "model";

// One `vllm serve`.
struct Launch {
  enum class Runner { Generate, Classify };

  Runner runner = Runner::Generate;
  Path folder;              // an artifact in the safetensors container
  int vocabulary_size = 0;  // its model's, if that is known
  std::string program = "vllm";
  std::vector<std::string> arguments;  // an admin's own

  std::vector<GpuInfo> gpus;                // which share every layer; none for the CPU
  uint64_t gpu_memory_bytes = 0;            // all that it may take on each
  std::optional<uint64_t> kv_memory_bytes;  // over all of them; by default what is left
  std::optional<int> context_length;        // by default the longest that fits
  std::optional<int> batch_tokens;          // the most that one step reads
  std::optional<int> max_states;  // of a recurrent model's sequences, that its cache holds
  int threads = 1;                // on the CPU
};

// The most sequences that it will run in one step.
int max_sequences(const Launch& launch);

// The admin's arguments override ours, except those that keep it private and keep a submission's
// meaning. It listens at `socket`, beside which it puts its inner sockets. Throws Invalid, with the
// install command, if there is no such program.
Command make_command(const Launch& launch, const Path& socket, const std::string& key);

}  // namespace paddock::vllm
