#pragma once

#include <functional>
#include <string>

#include "base/thread_pool.h"
#include "jobs/convert/passages/sample_texts.h"
#include "jobs/quantize/error_model.h"
#include "model/weights/model.h"

namespace paddock::convert {

inline constexpr TokenBudget kCalibrationBudget{1.5e12, 1024, 4096};

// Of calibration_passages().
std::string calibration_sha256();

// Runs the texts through the model and learns what errors in each of its matrices cost. The result
// takes about 1 GB at most, and as much again for experts. `on_layer` hears how many layers are
// done.
quantize::ErrorModels calibrate(const weights::Model& model, const Texts& texts, ThreadPool& pool,
                                const std::function<void(int)>& on_layer);

}  // namespace paddock::convert
