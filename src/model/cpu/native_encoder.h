#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "model/engine/encoder.h"
#include "model/weights/model.h"

namespace paddock::cpu {

// Copies the weights, so `model` may go; `pool` must stay.
std::unique_ptr<engine::Encoder> load_native_encoder(const weights::Model& model, ThreadPool& pool);

}  // namespace paddock::cpu
