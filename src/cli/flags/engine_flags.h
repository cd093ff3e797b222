#pragma once

#include <optional>
#include <string>

#include "cli/command.h"
#include "model/backend/backend.h"

namespace paddock::cli {

// The flags that say where a model runs. It must outlive its arguments.
class EngineFlags {
 public:
  Argument engine_argument();
  Argument device_argument();
  Argument layers_argument();

  backend::Choice choice() const;

 private:
  std::string engine_ = "auto";
  std::string devices_;
  std::optional<int> gpu_layers_;
};

}  // namespace paddock::cli
