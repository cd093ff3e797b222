#include "cli/flags/engine_flags.h"

#include "base/strings.h"

namespace paddock::cli {

Argument EngineFlags::engine_argument() {
  return {.names = "--engine",
          .target = &engine_,
          .help = "What runs the model; auto goes by the artifact and the GPUs",
          .choices = {"auto", "native", "llama.cpp", "vllm"}};
}

Argument EngineFlags::device_argument() {
  return {"--device", &devices_, "GPUs such as CUDA0,CUDA1, or cpu; by default, every GPU", "LIST"};
}

Argument EngineFlags::layers_argument() {
  return {"--gpu-layers", &gpu_layers_, "Layers to keep on the GPU; by default, all", "N"};
}

backend::Choice EngineFlags::choice() const {
  backend::Choice choice{.engine = protocol::kEngineNames.parse(engine_).value(),
                         .gpu_layers = gpu_layers_};
  for (const std::string_view device : split(devices_, ',')) {
    if (!trim(device).empty()) choice.devices.emplace_back(trim(device));
  }
  return choice;
}

}  // namespace paddock::cli
