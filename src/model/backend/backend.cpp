#include "model/backend/backend.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/log.h"
#include "base/os/shared_library.h"
#include "base/strings.h"
#include "model/llama/cuda_kernels.h"
#include "model/llama/llama_decoder.h"
#include "model/weights/gguf/gguf.h"
#include "model/weights/gguf/gguf_metadata.h"

namespace paddock::backend {
namespace {

bool is_cpu_only(const Choice& choice) {
  return choice.gpu_layers == 0 ||
         (choice.devices.size() == 1 && to_lower(choice.devices[0]) == "cpu");
}

bool insists_on_gpu(const Choice& choice) {
  return !is_cpu_only(choice) && (!choice.devices.empty() || choice.gpu_layers);
}

// Null if the choice does not require it, and it is either not needed or fails to load.
const llama::Libllama* find_libllama(const Choice& choice) {
  if (choice.engine == Engine::Native || choice.engine == Engine::Vllm) return nullptr;
  const bool is_needed = choice.engine == Engine::LlamaCpp || insists_on_gpu(choice);
  const Path module = program_folder() / "paddock-llama.so";
  if (std::error_code unreadable; !exists(module, unreadable)) {
    if (!is_needed) return nullptr;
    fail(ErrorKind::Invalid,
         "this build has no llama.cpp, which GPUs need; build with PADDOCK_BUILD=cuda or "
         "PADDOCK_BUILD=llama, or use --engine native");
  }
  if (!is_needed && is_cpu_only(choice)) return nullptr;
  try {
    return &load_libllama(module);
  } catch (const Error& error) {
    if (is_needed) {
      fail(ErrorKind::Invalid, "{}; install the GPU's driver, or use --engine native",
           error.what());
    }
    log::warning("using the CPU: {}", error.what());
    return nullptr;
  }
}

// A server names GPUs as nvidia-smi orders them. CUDA has another order, and Vulkan other names.
const llama::Gpu& find_gpu(const std::string& id, const std::vector<llama::Gpu>& present,
                           const std::vector<GpuInfo>& machine) {
  for (const GpuInfo& card : machine) {
    if (to_lower(card.id) != to_lower(id) || card.pci_address.empty()) continue;
    for (const llama::Gpu& gpu : present) {
      if (to_lower(gpu.pci_address) == card.pci_address) return gpu;
    }
  }
  std::vector<std::string> known{"cpu"};
  for (const llama::Gpu& gpu : present) {
    if (to_lower(gpu.id) == to_lower(id)) return gpu;
    known.push_back(fmt::format("{} ({})", gpu.id, gpu.name));
  }
  fail(ErrorKind::Invalid, "there is no GPU '{}'; the devices here are: {}", excerpt(id),
       fmt::join(known, ", "));
}

std::optional<std::string> why_llama_cannot_run(const weights::Model& model) {
  const std::optional<Path> file = model.gguf_file();
  if (!file) return "it is not a GGUF file";
  return weights::find_own_setting(
      weights::read_gguf_header(File(*file, File::Mode::Read)).metadata);
}

std::vector<std::string> llama_warnings(const weights::Architecture& architecture,
                                        const std::vector<llama::Gpu>& gpus) {
  std::vector<std::string> warnings;
  for (const llama::Gpu& gpu : gpus) {
    const std::optional<std::string> warning = llama::check_kernels(gpu);
    if (warning && !std::ranges::contains(warnings, *warning)) warnings.push_back(*warning);
  }
  if (const int cut = llama::context_length_of(architecture); cut < architecture.context_length) {
    warnings.push_back(fmt::format(
        "its context is cut from {} to {} tokens, since llama.cpp {} its sliding window; the "
        "native engine and vLLM have the whole context",
        architecture.context_length, cut,
        architecture.local_attention ? "cannot reuse a prompt that is longer than" : "ignores"));
  }
  return warnings;
}

// Adds what llama.cpp said at its start, which is where a driver's fault shows.
Placement place_with(const Choice& choice, const llama::Libllama* library) {
  if (library == nullptr) return place(choice, {});
  const std::vector<llama::Gpu> present = library->gpus();
  const std::string fault =
      present.empty() && !is_cpu_only(choice) ? library->startup_errors() : "";
  const bool names_gpus = !present.empty() && !choice.devices.empty() && !is_cpu_only(choice);
  try {
    Placement placement = place(choice, present, names_gpus ? find_gpus() : std::vector<GpuInfo>());
    if (!fault.empty()) placement.warnings.push_back("it runs on the CPU: " + fault);
    return placement;
  } catch (const Error& error) {
    if (fault.empty()) throw;
    fail(error.kind(), "{} (llama.cpp said: {})", error.what(), fault);
  }
}

}  // namespace

std::string Placement::gpu_name() const {
  std::vector<std::string> names;
  for (const llama::Gpu& gpu : gpus) {
    if (!std::ranges::contains(names, gpu.name)) names.push_back(gpu.name);
  }
  return fmt::to_string(fmt::join(names, " + "));
}

std::string to_string(const Placement& placement) {
  const std::string_view engine = to_string(placement.engine);
  if (placement.gpus.empty()) return fmt::format("{} on the CPU", engine);
  return fmt::format("{} on {} x {}", engine, placement.gpus.size(), placement.gpu_name());
}

Placement place(const Choice& choice, const std::vector<llama::Gpu>& present,
                const std::vector<GpuInfo>& machine) {
  if (choice.engine == Engine::Vllm) return {};  // the GPUs are its, and the rest runs on the CPU
  if (choice.gpu_layers.value_or(0) < 0) fail(ErrorKind::Invalid, "--gpu-layers must be 0 or more");
  if (choice.engine == Engine::Native) {
    if (!insists_on_gpu(choice)) return {};
    fail(ErrorKind::Invalid, "the native engine runs on the CPU; for a GPU use --engine llama.cpp");
  }
  std::vector<llama::Gpu> gpus;
  if (!is_cpu_only(choice)) {
    for (const std::string& id : choice.devices) {
      const llama::Gpu& gpu = find_gpu(id, present, machine);
      if (!std::ranges::contains(gpus, gpu.id, &llama::Gpu::id)) gpus.push_back(gpu);
    }
    if (choice.devices.empty()) gpus = present;
  }
  if (gpus.empty() && insists_on_gpu(choice)) {
    fail(ErrorKind::Invalid, "llama.cpp finds no GPU; check its driver, or leave out --gpu-layers");
  }
  if (gpus.empty() && choice.engine == Engine::Auto) return {};
  return {Engine::LlamaCpp, gpus};
}

Backend::Backend(const Choice& choice, ThreadPool& pool)
    : Backend(choice, pool, find_libllama(choice)) {}

Backend::Backend(const Choice& choice, ThreadPool& pool, const llama::Libllama* library)
    : choice_(choice), pool_(pool), library_(library), placement_(place_with(choice, library)) {}

Placement Backend::placement_of(const weights::Model& model) const {
  if (!model.architecture().is_decoder) return {};
  if (placement_.engine == Engine::Native) return placement_;
  const std::optional<std::string> obstacle = why_llama_cannot_run(model);
  if (!obstacle) {
    Placement placement = placement_;
    placement.warnings.append_range(llama_warnings(model.architecture(), placement.gpus));
    return placement;
  }
  if (choice_.engine == Engine::Auto) {
    return {.warnings = {"it runs on the CPU, since llama.cpp cannot run it: " + *obstacle}};
  }
  fail(ErrorKind::Invalid, "llama.cpp cannot run this model: {}; use --engine native", *obstacle);
}

std::unique_ptr<engine::Decoder> Backend::load_decoder(const weights::Model& model,
                                                       const cpu::DecoderOptions& options) const {
  const Placement placement = placement_of(model);
  for (const std::string& warning : placement.warnings) log::warning("{}", warning);
  if (placement.engine == Engine::Native) return cpu::load_native_decoder(model, pool_, options);
  llama::LlamaOptions where{.gpu_layers = choice_.gpu_layers.value_or(-1), .threads = pool_.size()};
  for (const llama::Gpu& gpu : placement.gpus) where.gpu_ids.push_back(gpu.id);
  return llama::load_llama_decoder(*library_, model, options, std::move(where));
}

const llama::Libllama& load_libllama(const Path& module) {
  return *reinterpret_cast<const llama::Libllama* (*)()>(
      load_symbol(module, llama::kLibllamaEntry))();
}

}  // namespace paddock::backend
