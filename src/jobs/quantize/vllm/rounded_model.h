#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "jobs/quantize/profile.h"
#include "model/weights/checkpoint.h"

namespace paddock::quantize {

// The weights that write_vllm_weights stores for F16 or Fp8, in a form that the native engine runs.
// A tensor is rounded, on the pool, each time that it is asked for. Both must outlive the result.
std::unique_ptr<weights::Model> rounded_model(const weights::Checkpoint& checkpoint,
                                              Profile profile, ThreadPool& pool);

}  // namespace paddock::quantize
