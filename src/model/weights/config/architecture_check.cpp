#include "model/weights/config/architecture_check.h"

#include "model/weights/config/architecture_fields.h"
#include "model/weights/config/model_config.h"

namespace paddock::weights {
namespace {

constexpr int kMaxHeads = 4096;
constexpr float kMinRopeNumber = 1e-6F;
constexpr float kMaxRopeNumber = 1e12F;

bool check_range(Problems& problems, std::string_view name, double value,
                 float min = kMinRopeNumber, float max = kMaxRopeNumber) {
  if (const auto stored = static_cast<float>(value); stored >= min && stored <= max) return true;
  problems.add(name, fmt::format("must be from {:g} to {:g}, not {:g}", min, max, value));
  return false;
}

}  // namespace

void check_architecture(const Architecture& model, Problems& problems) {
  if (model.heads > kMaxHeads || int64_t{model.heads} * model.head_size > kMaxWidth) {
    problems.add("the attention heads",
                 fmt::format("may be at most {}, and {} wide together, not {} of size {}",
                             kMaxHeads, kMaxWidth, model.heads, model.head_size));
  }
  check_range(problems, "the norm's epsilon", model.norm_epsilon, 0, 1);
}

void check_rope(const RopeSettings& rope, int head_size, Problems& problems) {
  if (head_size % 2 != 0) problems.add("the head size (head_dim)", "must be even");
  check_range(problems, "the rope's base (rope_theta)", rope.base, 2);
  for (const float divisor : rope.divisors) {
    if (!check_range(problems, "the rope's factor", divisor)) break;
  }
  if (rope.scaling == RopeSettings::Scaling::None) return;
  check_range(problems, "the rope's factor", rope.factor);
  if (rope.scaling != RopeSettings::Scaling::Yarn) return;
  check_range(problems, "YaRN's original context", rope.yarn.original_context, 1);
  check_range(problems, "YaRN's beta_fast", rope.yarn.beta_fast);
  check_range(problems, "YaRN's beta_slow", rope.yarn.beta_slow);
  check_range(problems, "YaRN's attention factor", rope.yarn.gain);
}

}  // namespace paddock::weights
