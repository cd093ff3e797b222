#include "model/weights/config/architecture_check.h"

#include <algorithm>

#include "model/weights/config/architecture_fields.h"
#include "model/weights/config/model_config.h"

namespace paddock::weights {
namespace {

constexpr int kMaxHeads = 4096;
constexpr int kMaxExpertsInAll = 1 << 16;
constexpr float kMinRopeNumber = 1e-6F;
constexpr float kMaxRopeNumber = 1e12F;

bool check_range(Problems& problems, std::string_view name, double value,
                 float min = kMinRopeNumber, float max = kMaxRopeNumber) {
  if (const auto stored = static_cast<float>(value); stored >= min && stored <= max) return true;
  problems.add(name, fmt::format("must be from {:g} to {:g}, not {:g}", min, max, value));
  return false;
}

void check_heads(int heads, int kv_heads, int head_size, Problems& problems) {
  if (heads > kMaxHeads || int64_t{heads} * head_size > kMaxWidth) {
    problems.add("the attention heads",
                 fmt::format("may be at most {}, and {} wide together, not {} of size {}",
                             kMaxHeads, kMaxWidth, heads, head_size));
  }
  if (problems.empty() && heads % kv_heads != 0) {
    problems.add("the key and value heads (num_key_value_heads)",
                 fmt::format("must divide the {} attention heads", heads));
  }
}

void check_layers(const Architecture& model, Problems& problems) {
  for (int layer = 0; layer < model.layers; ++layer) {
    if (model.layer(layer).kv_layer >= 0) continue;
    problems.add("the layers that share keys (num_kv_shared_layers)",
                 "must each follow a layer of their type that makes some");
    break;
  }
  if (std::ranges::any_of(model.feed_forward_sizes, [](int size) { return size > kMaxWidth; })) {
    problems.add("the feed-forward networks", fmt::format("may be at most {} wide", kMaxWidth));
  }
  if (model.layers * model.layer_input_size > kMaxWidth) {
    problems.add("the per-layer inputs", fmt::format("may be at most {} wide together", kMaxWidth));
  }
  if (model.experts.active > model.experts.count) {
    problems.add("the experts for each token",
                 fmt::format("may be at most the {} of a layer", model.experts.count));
  }
  if (model.layers * model.experts.count > kMaxExpertsInAll) {
    problems.add("the experts", fmt::format("may be at most {} in all", kMaxExpertsInAll));
  }
}

}  // namespace

void check_architecture(const Architecture& model, Problems& problems) {
  check_heads(model.heads, model.kv_heads, model.head_size, problems);
  if (const auto& local = model.local_attention; local && problems.empty()) {
    check_heads(model.heads, local->kv_heads, local->head_size, problems);
  }
  check_layers(model, problems);
  if (model.logit_cap != 0) check_range(problems, "the logits' cap", model.logit_cap);
  check_range(problems, "the queries' growth (llama_4_scaling_beta)", model.query_growth.rate, 0,
              1);
  check_range(problems, "the norm's epsilon", model.norm_epsilon, 0, 1);
}

void check_rope(const RopeSettings& rope, int head_size, Problems& problems) {
  if (head_size % 2 != 0) problems.add("the head size (head_dim)", "must be even");
  check_range(problems, "the rope's base (rope_theta)", rope.base, 2);
  for (const float divisor : rope.divisors) {
    if (!check_range(problems, "the rope's factor", divisor, kMinRopeNumber, kUnrotated)) break;
  }
  check_range(problems, "the rope's attention factor", rope.gain);
  if (rope.scaling == RopeSettings::Scaling::None) return;
  check_range(problems, "the rope's factor", rope.factor);
  if (rope.scaling != RopeSettings::Scaling::Yarn) return;
  check_range(problems, "YaRN's original context", rope.original_context, 1);
  check_range(problems, "YaRN's beta_fast", rope.yarn.beta_fast);
  check_range(problems, "YaRN's beta_slow", rope.yarn.beta_slow);
}

}  // namespace paddock::weights
