#include "jobs/quantize/vllm/vllm_layout.h"

#include <fmt/format.h>

#include <map>

#include "base/strings.h"

namespace paddock::quantize {
namespace {

using weights::WeightType;

// Hugging Face's names of modules, by GGUF's.
std::map<std::string, std::string> module_names(const weights::ModelConfig& config) {
  const weights::Family& family = *config.family;
  std::map<std::string, std::string> names{{"output", "lm_head"}};
  for (const weights::Module& module : family.classifier) {
    names.emplace(module.gguf_name, module.source_name);
  }
  for (const weights::Module& module : family.modules) {
    names.emplace(module.gguf_name, fmt::format("{}.{}", family.wrapper, module.source_name));
  }
  for (int layer = 0; layer < config.architecture.layers; ++layer) {
    for (const weights::Module& module : family.layer) {
      names.emplace(fmt::format("blk.{}.{}", layer, module.gguf_name),
                    fmt::format("{}.{}.{}.{}", family.wrapper, family.layer_prefix, layer,
                                module.source_name));
    }
  }
  return names;
}

// vLLM joins Q, K and V into one matrix, and the gate with the up projection.
std::string fused_name(const std::string& name) {
  const std::string queries =
      replace_all(replace_all(name, "attn_k.", "attn_q."), "attn_v.", "attn_q.");
  return replace_all(queries, "ffn_gate.", "ffn_up.");
}

// What the profile would make of one of a layer's matrices, were it not fused with others.
Storage wanted_storage(const weights::TensorInfo& matrix, const weights::ModelConfig& config,
                       Profile profile) {
  // Every kernel takes sides that are multiples of 32.
  const bool fits =
      matrix.rows % kernels::kBlockSize == 0 && matrix.columns % kernels::kBlockSize == 0;
  if (!fits || !config.architecture.is_decoder) return Storage::F16;
  if (profile == Profile::Fp8) return Storage::Fp8;
  if (matrix.type == WeightType::Q4) return Storage::Int4;
  // Groups of 8 bits have no kernel on a CPU, nor on ROCm under bfloat16. So that q4 and reward
  // models run wherever vLLM does, only a language model in q8 has any.
  return profile == Profile::Q8 && !config.is_classifier ? Storage::Int8 : Storage::F16;
}

void choose_compression(VllmLayout& layout, const weights::ModelConfig& config, Profile profile) {
  std::map<std::string, std::vector<VllmTensor*>> fused;
  for (VllmTensor& tensor : layout) {
    if (tensor.is_linear && tensor.info.name.starts_with("blk.")) {
      fused[fused_name(tensor.info.name)].push_back(&tensor);
    }
  }
  for (const auto& [name, parts] : fused) {
    Storage storage = wanted_storage(parts.front()->info, config, profile);
    for (const VllmTensor* part : parts) {
      if (wanted_storage(part->info, config, profile) != storage) storage = Storage::F16;
    }
    // vLLM transposes what GPT-2 calls "weight", and a packed matrix has another name.
    const bool is_packed = storage == Storage::Int4 || storage == Storage::Int8;
    for (VllmTensor* part : parts) {
      part->storage = storage;
      part->is_transposed = config.family->stores_transposed && !is_packed;
    }
  }
}

}  // namespace

VllmLayout plan_layout(const weights::Checkpoint& checkpoint, const weights::Model& values,
                       Profile profile) {
  const weights::ModelConfig& config = checkpoint.config();
  const std::map<std::string, std::string> names = module_names(config);
  const bool has_adjacent_pairs = config.family->rotary == weights::Rotary::Pairs::Adjacent;
  VllmLayout layout;
  for (weights::TensorInfo& info : plan_types(checkpoint.tensors(), profile, {})) {
    if (has_blocks(profile)) info.type = values.find(info.name).value().type;
    const size_t dot = info.name.rfind('.');
    const std::string module = info.name.substr(0, dot);
    const bool is_vector = info.name.ends_with(".bias") || module.ends_with("_norm");
    const bool is_embedding = module.ends_with("_embd") || module == "token_types";
    const bool rotates = module.ends_with("attn_q") || module.ends_with("attn_k");
    layout.push_back({
        .info = info,
        .name = names.at(module) + info.name.substr(dot),
        .source_name = checkpoint.stored_name(info.name),
        .storage = info.type == WeightType::F32 ? Storage::F32 : Storage::F16,
        .is_vector = is_vector,
        .is_linear = !is_vector && !is_embedding,
        .rotary_head_size =
            static_cast<size_t>(has_adjacent_pairs && rotates ? config.architecture.head_size : 0),
        .skipped_rows = static_cast<size_t>(module == "position_embd" ? config.first_position : 0),
    });
  }
  choose_compression(layout, config, profile);
  return layout;
}

}  // namespace paddock::quantize
