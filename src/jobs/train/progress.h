#pragma once

#include <cstddef>
#include <functional>

namespace paddock::train {

enum class Stage { Read, Fit };

// Hears how far a stage is, often and on the caller's thread. What it throws ends the training.
using Progress = std::function<void(Stage stage, size_t done, size_t total)>;

}  // namespace paddock::train
