#include "model/kernels/simd_targets.h"

#include "model/kernels/highway_config.h"
// The configuration must come first.
#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::kernels {
namespace {

std::string name_of(int64_t target) {
  if (target == HWY_AVX3_DL) return "avx512-vnni";
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_NEON_BF16) return "neon-dot";
  if (target == HWY_NEON_WITHOUT_AES) return "neon";
  return to_lower(hwy::TargetName(target));
}

// Asked once, before any selection narrows the answer.
const std::vector<int64_t>& usable_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : usable_targets()) names.push_back(name_of(target));
  return names;
}

std::string simd_target() { return name_of(hwy::SupportedAndGeneratedTargets().front()); }

void select_simd_target(std::string_view name) {
  const auto target = std::ranges::find(usable_targets(), name, name_of);
  if (target == usable_targets().end()) {
    fail(ErrorKind::Invalid, "this CPU cannot run the SIMD target '{}'. Choose one of: {}", name,
         fmt::join(simd_targets(), ", "));
  }
  hwy::SetSupportedTargetsForTest(*target);
}

}  // namespace paddock::kernels
