#include <dlfcn.h>
#include <ggml-backend.h>
#include <llama-cpp.h>
#include <llama.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "model/llama/libllama.h"

namespace paddock::llama {
namespace {

// libllama gives the cause of a failure only in its log, on the thread that called it.
std::string& logged_errors() {
  thread_local std::string errors;
  return errors;
}

void keep_errors(ggml_log_level level, const char* text, void* /*unused*/) {
  constexpr size_t kMaxBytes = 600;
  if (level == GGML_LOG_LEVEL_ERROR && logged_errors().size() < kMaxBytes) logged_errors() += text;
}

std::string take_errors() {
  std::string errors = std::exchange(logged_errors(), {});
  while (errors.ends_with('\n')) errors.pop_back();
  std::ranges::replace(errors, '\n', ' ');
  return errors;
}

[[noreturn]] void fail_with_log(std::string_view what) {
  const std::string cause = take_errors();
  throw std::runtime_error(cause.empty() ? std::string(what) : cause);
}

// ggml's own last words are "CUDA error" and a backtrace, and the cause has gone to the log.
void explain_abort(const char* message) {
  const std::string cause = take_errors();
  const std::string line =
      "llama.cpp aborted: " + (cause.empty() ? message : cause + " (" + message + ")") + "\n";
  (void)std::fputs(line.c_str(), stderr);
}

llama_model_ptr load_model(const LlamaOptions& options) {
  std::vector<ggml_backend_dev_t> devices;
  devices.reserve(options.gpu_ids.size() + 1);
  for (const std::string& id : options.gpu_ids) {
    devices.push_back(ggml_backend_dev_by_name(id.c_str()));
  }
  devices.push_back(nullptr);

  llama_model_params params = llama_model_default_params();
  params.devices = devices.data();
  params.n_gpu_layers = options.gpu_ids.empty() ? 0 : options.gpu_layers;
  params.progress_callback = [](float /*done*/, void* /*unused*/) { return true; };
  llama_model_ptr model(llama_model_load_from_file(options.file.c_str(), params));
  if (!model) fail_with_log("the weights did not load");
  return model;
}

llama_context_ptr open_context(llama_model& model, const LlamaOptions& options) {
  llama_context_params params = llama_context_default_params();
  params.n_seq_max = llama_max_parallel_sequences();
  // Any batch that fits the cache may come in one call, which libllama splits by itself.
  params.n_ctx = params.n_batch = std::max<uint32_t>(options.cells, params.n_seq_max);
  params.kv_unified = true;  // otherwise each fork would copy the prompt's cells
  params.n_threads = params.n_threads_batch = options.threads;
  params.pooling_type = LLAMA_POOLING_TYPE_NONE;
  if (options.has_f32_cells) {
    params.type_k = params.type_v = GGML_TYPE_F32;
    params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;  // it would round them to f16
  }
  llama_context_ptr context(llama_init_from_model(&model, params));
  if (!context) fail_with_log("the KV cache was not allocated");
  return context;
}

class Context final : public LlamaContext {
 public:
  explicit Context(const LlamaOptions& options)
      : model_(load_model(options)), context_(open_context(*model_, options)) {}

  size_t max_sequences() const override { return llama_n_seq_max(context_.get()); }

  void share(int from, int to) override { llama_memory_seq_cp(memory(), from, to, -1, -1); }

  void truncate(int sequence, size_t length) override {
    llama_memory_seq_rm(memory(), sequence, static_cast<llama_pos>(length), -1);
  }

  std::vector<uint8_t> save(int sequence) override {
    std::vector<uint8_t> saved(llama_state_seq_get_size(context_.get(), sequence));
    saved.resize(llama_state_seq_get_data(context_.get(), saved.data(), saved.size(), sequence));
    return saved;
  }

  bool restore(int sequence, std::span<const uint8_t> saved) override {
    return llama_state_seq_set_data(context_.get(), saved.data(), saved.size(), sequence) != 0;
  }

  float* logits(std::span<const LlamaToken> tokens) override {
    decode(tokens, false);
    return llama_get_logits(context_.get());
  }

  float* hidden_states(std::span<const LlamaToken> tokens) override {
    decode(tokens, true);
    const auto width = static_cast<size_t>(llama_model_n_embd(model_.get()));
    states_.clear();
    for (int i = 0; std::cmp_less(i, tokens.size()); ++i) {
      if (!tokens[i].wants_output) continue;
      const float* state = llama_get_embeddings_ith(context_.get(), i);
      if (state == nullptr) fail_with_log("a hidden state is missing");
      states_.append_range(std::span(state, width));
    }
    return states_.data();
  }

 private:
  llama_memory_t memory() const { return llama_get_memory(context_.get()); }

  void decode(std::span<const LlamaToken> tokens, bool for_states) {
    logged_errors().clear();
    const size_t count = tokens.size();
    std::vector<llama_token> ids(count);
    std::vector<llama_pos> positions(count);
    std::vector<int32_t> one_sequence_each(count, 1);
    std::vector<llama_seq_id> sequences(count);
    std::vector<llama_seq_id*> sequence_lists(count);
    std::vector<int8_t> outputs(count);
    for (size_t i = 0; i < count; ++i) {
      ids[i] = tokens[i].token;
      positions[i] = tokens[i].position;
      sequences[i] = tokens[i].sequence;
      sequence_lists[i] = &sequences[i];
      outputs[i] = for_states || tokens[i].wants_output ? 1 : 0;  // it gives all states or none
    }
    if (std::exchange(gives_states_, for_states) != for_states) {
      llama_set_embeddings(context_.get(), for_states);
    }
    const int status = llama_decode(context_.get(), {.n_tokens = static_cast<int32_t>(count),
                                                     .token = ids.data(),
                                                     .embd = nullptr,
                                                     .pos = positions.data(),
                                                     .n_seq_id = one_sequence_each.data(),
                                                     .seq_id = sequence_lists.data(),
                                                     .logits = outputs.data()});
    if (status != 0) fail_with_log("llama_decode returned " + std::to_string(status));
  }

  llama_model_ptr model_;
  llama_context_ptr context_;
  bool gives_states_ = false;
  std::vector<float> states_;
};

// Its feature ARCHS reads "800,860,890".
std::vector<int> cuda_architectures(ggml_backend_reg_t backend) {
  const auto features_of = reinterpret_cast<ggml_backend_get_features_t>(
      ggml_backend_reg_get_proc_address(backend, "ggml_backend_get_features"));
  std::vector<int> architectures;
  if (features_of == nullptr) return architectures;
  for (const auto* feature = features_of(backend); feature->name != nullptr; ++feature) {
    if (std::string_view(feature->name) != "ARCHS") continue;
    std::istringstream list(feature->value);
    for (int number = 0; list >> number; list.ignore()) architectures.push_back(number / 10);
  }
  return architectures;
}

// From the CUDA runtime that ggml has loaded. ggml has no call for the compute capability, and
// its call for the address takes hundreds of megabytes on the GPU, which may not be ours.
void ask_cuda(int device, Gpu& gpu) {
  constexpr int kMajor = 75;  // cudaDevAttrComputeCapabilityMajor
  constexpr int kMinor = 76;
  const auto get_attribute =
      reinterpret_cast<int (*)(int*, int, int)>(dlsym(RTLD_DEFAULT, "cudaDeviceGetAttribute"));
  const auto get_address =
      reinterpret_cast<int (*)(char*, int, int)>(dlsym(RTLD_DEFAULT, "cudaDeviceGetPCIBusId"));
  if (get_attribute == nullptr || get_address == nullptr) return;
  int major = 0;
  int minor = 0;
  if (get_attribute(&major, kMajor, device) == 0 && get_attribute(&minor, kMinor, device) == 0) {
    gpu.compute_capability = 10 * major + minor;
  }
  std::array<char, 32> address{};
  if (get_address(address.data(), address.size(), device) == 0) gpu.pci_address = address.data();
}

Gpu describe(ggml_backend_reg_t backend, size_t index) {
  ggml_backend_dev_t device = ggml_backend_reg_dev_get(backend, index);
  Gpu gpu{ggml_backend_dev_name(device), ggml_backend_dev_description(device)};
  const std::string_view kind = ggml_backend_reg_name(backend);
  if (kind == "CUDA") {
    ask_cuda(static_cast<int>(index), gpu);
    gpu.built_for = cuda_architectures(backend);
  } else if (kind == "Vulkan") {
    ggml_backend_dev_props properties{};
    ggml_backend_dev_get_props(device, &properties);
    if (properties.device_id != nullptr) gpu.pci_address = properties.device_id;
  }
  return gpu;
}

class Library final : public Libllama {
 public:
  Library() {
    llama_log_set(keep_errors, nullptr);
    ggml_set_abort_callback(explain_abort);
    llama_backend_init();
    ggml_backend_reg_count();  // starts the back ends
    startup_errors_ = take_errors();
  }

  std::string startup_errors() const override { return startup_errors_; }

  std::vector<Gpu> gpus() const override {
    std::vector<Gpu> found = devices_of(GGML_BACKEND_DEVICE_TYPE_GPU);
    return found.empty() ? devices_of(GGML_BACKEND_DEVICE_TYPE_IGPU) : found;
  }

  std::unique_ptr<LlamaContext> load(const LlamaOptions& options) const override {
    logged_errors().clear();
    return std::make_unique<Context>(options);
  }

 private:
  // Those of the first back end that has any: CUDA and Vulkan would each list the same card.
  static std::vector<Gpu> devices_of(enum ggml_backend_dev_type type) {
    std::vector<Gpu> found;
    for (size_t i = 0; i < ggml_backend_reg_count() && found.empty(); ++i) {
      ggml_backend_reg_t backend = ggml_backend_reg_get(i);
      for (size_t j = 0; j < ggml_backend_reg_dev_count(backend); ++j) {
        ggml_backend_dev_t device = ggml_backend_reg_dev_get(backend, j);
        if (ggml_backend_dev_type(device) != type) continue;
        found.push_back(describe(backend, j));
      }
    }
    return found;
  }

  std::string startup_errors_;
};

}  // namespace

extern "C" const Libllama* paddock_libllama_2() {
  static const Library kLibrary;
  return &kLibrary;
}

}  // namespace paddock::llama
