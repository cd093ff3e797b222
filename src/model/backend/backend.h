#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "base/os/gpus.h"
#include "base/thread_pool.h"
#include "domain/protocol/engine.h"
#include "model/cpu/native_decoder.h"
#include "model/llama/libllama.h"
#include "model/weights/model.h"

namespace paddock::backend {

using protocol::Engine;

// What an operator asks for.
struct Choice {
  Engine engine = Engine::Native;
  std::vector<std::string> devices;  // GPUs' ids, or "cpu"; empty for every GPU
  std::optional<int> gpu_layers;     // by default, all
};

// Where decoders run.
struct Placement {
  Engine engine = Engine::Native;  // never Auto
  std::vector<llama::Gpu> gpus;
  std::vector<std::string> warnings;  // for the card of the model that is placed

  // Each kind once; empty on a CPU.
  std::string gpu_name() const;
};

// Such as "llama.cpp on 2 x NVIDIA L40S".
std::string to_string(const Placement& placement);

// Throws Invalid for a device that is not among `present`. Auto takes llama.cpp only for a GPU.
// A name in `machine` means the same card in `present`, whatever llama.cpp calls it.
Placement place(const Choice& choice, const std::vector<llama::Gpu>& present,
                const std::vector<GpuInfo>& machine = {});

// Loads decoders on the chosen engine. Encoders always run on the native one: they are small, and
// libllama takes no segment ids.
class Backend {
 public:
  // Throws Invalid if llama.cpp or a GPU is asked for and cannot be had. `pool` must stay.
  Backend(const Choice& choice, ThreadPool& pool);
  Backend(const Choice& choice, ThreadPool& pool, const llama::Libllama* library);

  const Placement& placement() const { return placement_; }  // of a model that suits any engine

  // Both are where `model` would run. Under Auto, one that llama.cpp would get wrong is native.
  // Both throw Invalid if llama.cpp has no kernels for one of its GPUs.
  Placement placement_of(const weights::Model& model) const;
  std::unique_ptr<engine::Decoder> load_decoder(const weights::Model& model,
                                                const cpu::DecoderOptions& options) const;

 private:
  Choice choice_;
  ThreadPool& pool_;
  const llama::Libllama* library_;  // null if there is none
  Placement placement_;
};

// Throws Unavailable if the module or a library that it needs is missing.
const llama::Libllama& load_libllama(const Path& module);

}  // namespace paddock::backend
