#pragma once

#include <algorithm>
#include <array>
#include <string_view>

// Only its kind and its message come with an error from a worker, so whoever writes these words and
// whoever looks for them take them from here.
namespace paddock::protocol {

// Comes before anything that a remote endpoint said or failed to do.
inline constexpr std::string_view kEndpointWords = "the endpoint ";

// Begins the refusal of a circuit breaker that is open.
inline constexpr std::string_view kLeftAloneWords = "it has failed ";

// How the gateway joins a model's id and the cause of its failure.
inline constexpr std::string_view kModelFailureFormat = "model {}: {}";

// Whether an engine's error says that a GPU's memory ran out. These words are theirs: CUDA's and
// HIP's under llama.cpp, cuBLAS's, Vulkan's, PyTorch's, and those of vLLM's check at its start.
inline bool is_out_of_gpu_memory(std::string_view message) {
  constexpr std::array kWords{
      "failed: out of memory", "error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED",
      "OutOfDeviceMemory",     "allocate Vulkan",      "CUDA out of memory",
      "HIP out of memory",     "Free memory on device"};
  return std::ranges::any_of(kWords, [&](const char* words) { return message.contains(words); });
}

}  // namespace paddock::protocol
