#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/token.h"

// The little that Paddock needs of libllama. module/ implements it as a shared library that is
// loaded on demand, so that one program runs with or without llama.cpp and a GPU's driver. The
// module links nothing of Paddock's: it fails with std::runtime_error. Where ggml aborts, as it
// does for any CUDA error in a step, the cause is the last line on stderr.
namespace paddock::llama {

struct Gpu {
  std::string id;           // such as "CUDA0"
  std::string name;         // such as "NVIDIA L40S"
  std::string pci_address;  // such as "0000:3b:00.0"; empty if unknown

  // Under CUDA, with 89 for 8.9: its own, and those that the library's kernels were compiled for.
  int compute_capability = 0;
  std::vector<int> built_for;
};

struct LlamaOptions {
  std::string file;
  std::vector<std::string> gpu_ids;  // empty for the CPU alone
  int gpu_layers = -1;               // negative for all
  int threads = 1;
  size_t cells = 0;  // each holds one token's keys and values, for any number of sequences
  bool has_f32_cells = false;
};

struct LlamaToken {
  Token token;
  int position;
  int sequence;  // below LlamaContext::max_sequences
  bool wants_output;
};

// A loaded model with its KV cache. Not thread-safe.
class LlamaContext {
 public:
  virtual ~LlamaContext() = default;

  virtual size_t max_sequences() const = 0;

  // `to`, which is empty, comes to share the cells of `from`.
  virtual void share(int from, int to) = 0;
  virtual void truncate(int sequence, size_t length) = 0;

  // A copy of a sequence's cells, and its way back into an empty one. Empty or false on failure.
  virtual std::vector<uint8_t> save(int sequence) = 0;
  virtual bool restore(int sequence, std::span<const uint8_t> saved) = 0;

  // Each takes at least one token and returns the wanted rows, end to end, until the next call.
  // After a failure some of the tokens may have been kept.
  virtual float* logits(std::span<const LlamaToken> tokens) = 0;
  virtual float* hidden_states(std::span<const LlamaToken> tokens) = 0;
};

class Libllama {
 public:
  virtual ~Libllama() = default;

  virtual std::vector<Gpu> gpus() const = 0;
  virtual std::string startup_errors() const = 0;  // such as why CUDA has no GPUs
  virtual std::unique_ptr<LlamaContext> load(const LlamaOptions& options) const = 0;
};

// The module's one export, a `const Libllama* ()`. Its number rises when this header changes.
inline constexpr const char* kLibllamaEntry = "paddock_libllama_2";

}  // namespace paddock::llama
