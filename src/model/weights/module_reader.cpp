#include "model/weights/module_reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "model/weights/quantized/layouts.h"
#include "model/weights/quantized/stored_numbers.h"

namespace paddock::weights {
namespace {

std::optional<LazyTensor> take_quantized(const TakePart& take, const Quantization& quantization) {
  switch (quantization.layout) {
    case Quantization::Layout::Scaled:
      return take_scaled(take, quantization);
    case Quantization::Layout::Gptq:
    case Quantization::Layout::Awq:
      return take_qweight(take, quantization);
    case Quantization::Layout::BitsAndBytes:
      return take_bitsandbytes(take);
    case Quantization::Layout::None:
      break;
  }
  return {};
}

[[noreturn]] void refuse_fused(const StoredTensor& fused) {
  fail(ErrorKind::Invalid,
       "tensor {} does not hold a matrix for each expert; check that config.json describes these "
       "weights",
       excerpt(fused.name, 120));
}

StoredTensor share_of_expert(StoredTensor fused, size_t expert) {
  if (fused.shape.empty() || expert >= fused.shape.front()) refuse_fused(fused);
  count_numbers(fused);
  fused.bytes /= fused.shape.front();
  fused.offset += expert * fused.bytes;
  fused.shape.erase(fused.shape.begin());
  return fused;
}

}  // namespace

std::optional<ExpertMatrix> parse_expert_matrix(std::string_view module) {
  constexpr std::string_view kExperts = ".experts.";
  const size_t at = module.rfind(kExperts);
  if (at == std::string_view::npos) return {};
  const std::vector<std::string_view> rest = split(module.substr(at + kExperts.size()), '.');
  const int64_t index = parse_integer(rest.front()).value_or(-1);
  if (rest.size() != 2 || index < 0) return {};

  ExpertMatrix matrix{std::string(module.substr(0, at + kExperts.size() - 1)),
                      static_cast<size_t>(index), "down_proj"};
  if (rest[1] == "down_proj") return matrix;
  if (rest[1] != "gate_proj" && rest[1] != "up_proj") return {};
  matrix.fused_name = "gate_up_proj";
  matrix.parts = 2;
  matrix.part = rest[1] == "up_proj" ? 1 : 0;
  return matrix;
}

ModuleReader::ModuleReader(TensorShelf shelf, Quantization quantization)
    : shelf_(std::move(shelf)), quantization_(std::move(quantization)) {}

std::optional<LazyTensor> ModuleReader::take_weight(const std::string& module, bool is_transposed) {
  const std::string prefix = module + ".";
  const auto take = [&](std::string_view part) { return shelf_.take(prefix + std::string(part)); };
  if (std::optional<LazyTensor> weight = take_quantized(take, quantization_)) {
    has_dequantized_ = true;
    take("bias");
    // Whatever else a quantizer saved here would change the weights.
    if (const auto unread = shelf_.leftovers(prefix); !unread.empty()) {
      fail(ErrorKind::Invalid,
           "tensor {} is part of a quantization that Paddock does not read; use the model that it "
           "was made from, or give it to vLLM with --engine vllm",
           excerpt(unread.front(), 120));
    }
    return weight;
  }
  if (const std::optional<StoredTensor> stored = take("weight")) {
    const LazyTensor weight = mapped(*stored);
    return is_transposed && stored->shape.size() == 2 ? transposed(weight) : weight;
  }
  const std::optional<ExpertMatrix> expert = parse_expert_matrix(module);
  return expert ? take_fused(*expert) : std::nullopt;
}

std::optional<LazyTensor> ModuleReader::take_fused(const ExpertMatrix& expert) {
  // The fused tensor's name stands where a module's has "weight", as in "down_proj_scale_inv".
  const auto take = [&](std::string_view part) -> std::optional<StoredTensor> {
    if (!part.starts_with("weight")) return {};
    return shelf_.take(expert.experts + "." + replace_all(part, "weight", expert.fused_name))
        .transform([&](const StoredTensor& all) { return share_of_expert(all, expert.index); });
  };
  const std::optional<StoredTensor> stored = take("weight");
  if (!stored) return {};
  const std::optional<LazyTensor> quantized = take_quantized(take, quantization_);
  has_dequantized_ |= quantized.has_value();
  const LazyTensor whole = quantized ? *quantized : mapped(*stored);
  if (whole.info.rows % expert.parts != 0) refuse_fused(*stored);
  const size_t rows = whole.info.rows / expert.parts;
  return rows_of(whole, expert.part * rows, rows);
}

std::optional<LazyTensor> ModuleReader::take_bias(const std::string& module) {
  std::optional<LazyTensor> bias = shelf_.take(module + ".bias").transform(mapped);
  // AutoGPTQ gave every layer a bias, and llama.cpp refuses those that a family has no place for.
  if (bias && quantization_.layout == Quantization::Layout::Gptq &&
      std::ranges::all_of(values_of(bias->load()), [](float value) { return value == 0; }) &&
      shelf_.find(module + ".qweight") != nullptr) {
    return {};
  }
  return bias;
}

size_t ModuleReader::count_experts(const std::string& experts) {
  const StoredTensor* fused = shelf_.find(experts + ".down_proj");
  if (fused != nullptr && !fused->shape.empty()) return fused->shape.front();
  const auto [place, is_new] = expert_counts_.try_emplace(experts);
  size_t& count = place->second;
  while (is_new && !shelf_.names(fmt::format("{}.{}.", experts, count)).empty()) ++count;
  return count;
}

}  // namespace paddock::weights
