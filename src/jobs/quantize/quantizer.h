#pragma once

#include <cstdint>
#include <functional>

#include "base/json/json.h"
#include "base/os/files.h"
#include "base/thread_pool.h"
#include "jobs/quantize/error_model.h"
#include "jobs/quantize/profile.h"
#include "model/weights/checkpoint.h"

namespace paddock::quantize {

struct QuantizeOptions {
  Profile profile = Profile::Q4;
  const ErrorModels& error_models;  // may be empty
  const Json& metadata;             // to go with the architecture's, such as the vocabulary

  // Hears how many parameters are done, after each tensor. An exception ends the work.
  std::function<void(uint64_t done)> on_progress;
};

// Writes the checkpoint as GGUF, holding one tensor at a time. The bytes do not depend on the
// number of threads. Throws Invalid, naming the tensor, for a weight that is NaN or out of range;
// the caller removes what was written.
void write_quantized(const weights::Checkpoint& checkpoint, const Path& path,
                     const QuantizeOptions& options, ThreadPool& pool);

}  // namespace paddock::quantize
