#include "model/weights/config/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/strings.h"

namespace paddock::weights {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

double plain_frequency(double base, int pair, int head_size) {
  return std::pow(base, -2.0 * pair / head_size);
}

double yarn_magnitude(double factor, double weight = 1) {
  return factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(factor);
}

// How much of a pair's frequency YaRN scales: 0 for fast pairs, 1 for slow ones.
double yarn_share(const RopeSettings& rope, int pair, int head_size) {
  const auto pair_that_makes = [&](double turns) {
    return head_size * std::log(rope.yarn.original_context / (turns * kTurn)) /
           (2 * std::log(rope.base));
  };
  double first = pair_that_makes(rope.yarn.beta_fast);
  double last = pair_that_makes(rope.yarn.beta_slow);
  if (rope.yarn.truncate) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, head_size - 1.0);
  return std::clamp((pair - first) / (last == first ? 0.001 : last - first), 0.0, 1.0);
}

template <typename Number>
Number positive(FieldReader& fields, std::string_view name, std::optional<Number> fallback = {}) {
  Number value = fallback.value_or(1);
  fallback ? fields.read(name, value) : fields.require(name, value);
  if (value > 0) return value;
  fields.complain(name, "must be above 0");
  return 1;
}

std::vector<float> llama3_divisors(FieldReader& fields, double base, int head_size, int context) {
  const auto factor = positive<double>(fields, "factor");
  const auto few_turns = positive<double>(fields, "low_freq_factor");
  const auto many_turns = positive<double>(fields, "high_freq_factor");
  std::vector<float> divisors;
  for (int pair = 0; pair < head_size / 2; ++pair) {
    const double turns = context * plain_frequency(base, pair, head_size) / kTurn;
    const double kept = turns <= few_turns    ? 0
                        : turns >= many_turns ? 1
                                              : (turns - few_turns) / (many_turns - few_turns);
    divisors.push_back(static_cast<float>(1 / (kept + (1 - kept) / factor)));
  }
  return divisors;
}

RopeSettings::Yarn read_yarn(FieldReader& fields, double factor, int original_context) {
  RopeSettings::Yarn yarn{.original_context = original_context};
  yarn.beta_fast = positive<double>(fields, "beta_fast", yarn.beta_fast);
  yarn.beta_slow = positive<double>(fields, "beta_slow", yarn.beta_slow);
  fields.read("truncate", yarn.truncate);

  double weight = 0;
  double weight_of_all = 0;
  fields.read("mscale", weight);
  fields.read("mscale_all_dim", weight_of_all);
  double magnitude = yarn_magnitude(factor);
  if (weight > 0 && weight_of_all > 0) {
    magnitude = yarn_magnitude(factor, weight) / yarn_magnitude(factor, weight_of_all);
  }
  yarn.gain = positive<double>(fields, "attention_factor", magnitude) / yarn_magnitude(factor);
  return yarn;
}

}  // namespace

RopeSettings read_rope_settings(FieldReader& config, int head_size, int context_length) {
  const bool is_old_style = config.find("rope_scaling") != nullptr;
  FieldReader fields = config.nested(is_old_style ? "rope_scaling" : "rope_parameters");

  RopeSettings rope;
  FieldReader parameters = config.nested("rope_parameters");
  for (FieldReader* place : {&config, &parameters, &fields}) {
    rope.base = positive<double>(*place, "rope_theta", rope.base);
    if (positive<double>(*place, "partial_rotary_factor", 1) != 1) {
      place->complain("partial_rotary_factor", "only 1 is supported");
    }
  }
  const int original_context =
      positive<int>(fields, "original_max_position_embeddings", context_length);

  std::string type = "default";
  const char* type_key = fields.find("rope_type") != nullptr ? "rope_type" : "type";
  fields.read(type_key, type);
  if (type == "linear") {
    rope.scaling = RopeSettings::Scaling::Linear;
    rope.factor = positive<double>(fields, "factor");
  } else if (type == "yarn") {
    rope.scaling = RopeSettings::Scaling::Yarn;
    rope.factor = positive<double>(fields, "factor", 1.0 * context_length / original_context);
    rope.yarn = read_yarn(fields, rope.factor, original_context);
  } else if (type == "llama3") {
    rope.divisors = llama3_divisors(fields, rope.base, head_size, original_context);
  } else if (type != "default") {
    fields.complain(type_key, fmt::format("'{}' is not supported; use default, linear, llama3 or "
                                          "yarn, or submit the model as an endpoint",
                                          excerpt(type)));
  }
  return rope;
}

Rotary make_rotary(const RopeSettings& settings, int head_size, Rotary::Pairs pairs) {
  const bool is_yarn = settings.scaling == RopeSettings::Scaling::Yarn;
  Rotary rotary{.pairs = pairs};
  for (int pair = 0; pair < head_size / 2; ++pair) {
    double frequency = plain_frequency(settings.base, pair, head_size);
    if (!settings.divisors.empty()) frequency /= settings.divisors.at(pair);
    if (settings.scaling != RopeSettings::Scaling::None) {
      const double share = is_yarn ? yarn_share(settings, pair, head_size) : 1;
      frequency *= 1 - share + share / settings.factor;
    }
    rotary.frequencies.push_back(static_cast<float>(frequency));
  }
  if (is_yarn) {
    rotary.magnitude = static_cast<float>(yarn_magnitude(settings.factor) * settings.yarn.gain);
  }
  return rotary;
}

}  // namespace paddock::weights
