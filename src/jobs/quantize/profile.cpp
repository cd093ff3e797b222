#include "jobs/quantize/profile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::quantize {
namespace {

using weights::TensorInfo;
using weights::WeightType;

// How much larger than the usual Q4_0 file of the same model `q4` may be.
constexpr double kSpareShare = 0.04;

bool is_in_layer(const TensorInfo& tensor) { return tensor.name.starts_with("blk."); }

bool makes_layer_inputs(const TensorInfo& tensor) {
  return tensor.name.starts_with("per_layer_") || tensor.name.ends_with(".inp_gate.weight") ||
         tensor.name.ends_with(".proj.weight");
}

WeightType plain_type(const TensorInfo& tensor, Profile profile, std::string_view head) {
  const bool is_large = is_in_layer(tensor) || makes_layer_inputs(tensor) ||
                        tensor.name == "token_embd.weight" || tensor.name == "output.weight";
  // A router is small, and its errors would send tokens to other experts.
  const bool is_router = tensor.name.ends_with("ffn_gate_inp.weight");
  if (!is_large || is_router || tensor.rows == 1) return WeightType::F32;
  if (!has_blocks(profile) || tensor.columns % kernels::kBlockSize != 0) return WeightType::F16;
  // No later layer evens out the head's errors, and per-layer inputs are not calibrated.
  const bool needs_8_bits = tensor.name == head || makes_layer_inputs(tensor);
  return profile == Profile::Q8 || needs_8_bits ? WeightType::Q8 : WeightType::Q4;
}

// The usual file's head is Q6_K where the rows are whole blocks of that type, and otherwise Q8_0.
double usual_head_bytes(const TensorInfo& head) {
  constexpr size_t kQ6Weights = 256;
  constexpr size_t kQ6Bytes = 210;
  return static_cast<double>(head.columns % kQ6Weights == 0 ? head.size() / kQ6Weights * kQ6Bytes
                                                            : head.bytes());
}

// Returns the bytes that this adds.
double retype(TensorInfo& tensor, WeightType type) {
  const auto before = static_cast<double>(tensor.bytes());
  tensor.type = type;
  return static_cast<double>(tensor.bytes()) - before;
}

void spend_spare_bytes(std::vector<TensorInfo>& plan, TensorInfo& head, bool is_head_calibrated) {
  double total = 0;
  for (const TensorInfo& tensor : plan) total += static_cast<double>(tensor.bytes());
  const double usual = total - static_cast<double>(head.bytes()) + usual_head_bytes(head);
  double spare = (1 + kSpareShare) * usual - total;

  // Plain rounding to 4 bits ruins a head. With calibration, the bytes saved help more elsewhere.
  if (spare < 0 && is_head_calibrated) spare -= retype(head, WeightType::Q4);

  // The value projections are small where heads share them, and every later token reads their
  // errors.
  for (TensorInfo& tensor : plan) {
    const bool makes_values =
        tensor.name.ends_with("attn_v.weight") || tensor.name.ends_with("attn_qkv.weight");
    if (tensor.type != WeightType::Q4 || !makes_values) continue;
    TensorInfo wider = tensor;
    spare -= retype(wider, WeightType::Q8);
    if (spare < 0) return;
    tensor = wider;
  }
}

}  // namespace

int quantizer_version(const weights::ModelConfig& config) {
  const bool is_lengthened = config.architecture.context_length > config.stated_context;
  return std::max(kQuantizerVersion, is_lengthened ? 2 : 1);
}

std::string_view to_string(Profile profile) {
  return kProfileNames.at(std::to_underlying(profile));
}

Profile parse_profile(std::string_view name) {
  const auto* found = std::ranges::find(kProfileNames, name);
  if (found == kProfileNames.end()) {
    fail(ErrorKind::Invalid, "unknown profile '{}'; use one of {}", excerpt(name),
         fmt::join(kProfileNames, ", "));
  }
  return static_cast<Profile>(found - kProfileNames.begin());
}

int file_type(Profile profile) {
  constexpr std::array kFileTypes{2, 7, 1};
  return kFileTypes.at(std::to_underlying(profile));
}

std::vector<TensorInfo> plan_types(std::span<const TensorInfo> tensors, Profile profile,
                                   const ErrorModels& error_models) {
  const bool is_tied = !std::ranges::contains(tensors, "output.weight", &TensorInfo::name);
  const std::string_view head_name = is_tied ? "token_embd.weight" : "output.weight";
  std::vector<TensorInfo> plan(tensors.begin(), tensors.end());
  for (TensorInfo& tensor : plan) tensor.type = plain_type(tensor, profile, head_name);

  const auto head = std::ranges::find(plan, head_name, &TensorInfo::name);
  if (profile == Profile::Q4 && head != plan.end()) {
    spend_spare_bytes(plan, *head, find_error_model(error_models, head_name) != nullptr);
  }
  return plan;
}

}  // namespace paddock::quantize
