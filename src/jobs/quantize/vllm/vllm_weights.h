#pragma once

#include <cstdint>
#include <functional>

#include "base/os/files.h"
#include "base/thread_pool.h"
#include "jobs/quantize/vllm/vllm_layout.h"

namespace paddock::quantize {

// The size of that file, without its header.
uint64_t stored_bytes(const VllmLayout& layout);

// Writes a safetensors file, holding one tensor at a time. `values` is the GGUF file for a profile
// that has blocks, whose integers and scales are copied, and otherwise the checkpoint.
// `on_progress` hears how many parameters are done. Throws as write_quantized does.
void write_vllm_weights(const weights::Model& values, const VllmLayout& layout, const Path& path,
                        ThreadPool& pool, const std::function<void(uint64_t done)>& on_progress);

}  // namespace paddock::quantize
