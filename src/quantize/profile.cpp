#include "quantize/profile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::quantize {
namespace {

using weights::TensorInfo;
using weights::WeightType;

// What `q4` may add to the size of its layers by storing some of their matrices in 8 bits.
constexpr double kSpareShare = 0.04;

bool is_in_layer(const TensorInfo& tensor) { return tensor.name.starts_with("blk."); }

WeightType plain_type(const TensorInfo& tensor, Profile profile, std::string_view head) {
  const bool is_large =
      is_in_layer(tensor) || tensor.name == "token_embd.weight" || tensor.name == "output.weight";
  if (!is_large || tensor.rows == 1) return WeightType::F32;
  if (profile == Profile::F16 || tensor.columns % kernels::kBlockSize != 0) return WeightType::F16;
  // No later layer evens out the head's errors.
  return profile == Profile::Q8 || tensor.name == head ? WeightType::Q8 : WeightType::Q4;
}

// The value projections are small where heads share them, and every later token reads their errors.
void spend_spare_bytes(std::vector<TensorInfo>& plan) {
  double spare = 0;
  for (const TensorInfo& tensor : plan) {
    if (is_in_layer(tensor)) spare += kSpareShare * static_cast<double>(tensor.bytes());
  }
  for (TensorInfo& tensor : plan) {
    if (tensor.type != WeightType::Q4 || !tensor.name.ends_with("attn_v.weight")) continue;
    const size_t wider = tensor.rows * kernels::row_bytes(WeightType::Q8, tensor.columns);
    spare -= static_cast<double>(wider - tensor.bytes());
    if (spare < 0) return;
    tensor.type = WeightType::Q8;
  }
}

}  // namespace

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

std::vector<TensorInfo> plan_types(std::span<const TensorInfo> tensors, Profile profile) {
  const bool is_tied = !std::ranges::contains(tensors, "output.weight", &TensorInfo::name);
  std::vector<TensorInfo> plan(tensors.begin(), tensors.end());
  for (TensorInfo& tensor : plan) {
    tensor.type = plain_type(tensor, profile, is_tied ? "token_embd.weight" : "output.weight");
  }
  spend_spare_bytes(plan);
  return plan;
}

}  // namespace paddock::quantize
