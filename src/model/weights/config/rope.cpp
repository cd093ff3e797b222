#include "model/weights/config/rope.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "base/strings.h"
#include "model/weights/config/architecture_fields.h"

namespace paddock::weights {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

double plain_frequency(double base, int pair, int head_size) {
  return std::pow(base, -2.0 * pair / head_size);
}

// How much of a pair's frequency YaRN scales: 0 for fast pairs, 1 for slow ones.
double yarn_share(const RopeSettings& rope, int pair, int head_size) {
  const auto pair_that_makes = [&](double turns) {
    return head_size * std::log(rope.original_context / (turns * kTurn)) /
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

// As transformers does, this takes 0 for "not given".
double positive_or(FieldReader& fields, std::string_view name, double fallback) {
  const Json* given = fields.find(name);
  return given != nullptr && *given == 0 ? fallback : positive<double>(fields, name, fallback);
}

// A config may state the length before scaling, or after it.
int longest_context(int stated, double scaled) {
  return static_cast<int>(std::clamp<double>(scaled, stated, kMaxContext));
}

void read_yarn(FieldReader& fields, int context_length, RopeSettings& rope) {
  rope.scaling = RopeSettings::Scaling::Yarn;
  rope.factor = positive<double>(fields, "factor", 1.0 * context_length / rope.original_context);
  rope.context_length = longest_context(context_length, rope.factor * rope.original_context);
  rope.yarn.beta_fast = positive_or(fields, "beta_fast", rope.yarn.beta_fast);
  rope.yarn.beta_slow = positive_or(fields, "beta_slow", rope.yarn.beta_slow);
  fields.read("truncate", rope.yarn.truncate);

  double weight = 0;
  double weight_of_all = 0;
  fields.read("mscale", weight);
  fields.read("mscale_all_dim", weight_of_all);
  double magnitude = yarn_magnitude(rope.factor);
  if (weight > 0 && weight_of_all > 0) {
    magnitude = yarn_magnitude(rope.factor, weight) / yarn_magnitude(rope.factor, weight_of_all);
  }
  rope.gain = positive<double>(fields, "attention_factor", magnitude) / yarn_magnitude(rope.factor);
}

std::vector<float> read_divisors(FieldReader& fields, std::string_view name, int head_size) {
  const Json* list = fields.find(name);
  if (list != nullptr && list->is_array() && std::ssize(*list) == head_size / 2 &&
      std::all_of(list->begin(), list->end(), std::mem_fn(&Json::is_number))) {
    return *list;
  }
  fields.complain(name, fmt::format("must be a list of {} numbers", head_size / 2));
  return {};
}

// Past the original length transformers changes to the long factors, for earlier tokens too. A
// cache of keys cannot follow that, so the context ends there unless the factors are the same.
void read_longrope(FieldReader& fields, int head_size, int context_length, RopeSettings& rope) {
  if (fields.find("short_factor") == nullptr) {
    return fields.complain("short_factor",
                           "is missing, and 'longrope' is not supported without it");
  }
  rope.divisors = read_divisors(fields, "short_factor", head_size);
  if (read_divisors(fields, "long_factor", head_size) != rope.divisors) {
    rope.context_length = std::min(context_length, rope.original_context);
  }
  const double original = rope.original_context;
  const auto factor = positive<double>(fields, "factor", context_length / original);
  const double usual = factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(original));
  rope.gain = positive<double>(fields, "attention_factor", usual);
}

// The first pairs turn as they would in the whole head, and the others not at all.
std::vector<float> proportional_divisors(FieldReader& fields, double share, int head_size) {
  const auto turning = static_cast<size_t>(std::min(share, 1.0) * head_size / 2);
  std::vector<float> divisors(turning, static_cast<float>(positive<double>(fields, "factor", 1)));
  divisors.resize(head_size / 2, kUnrotated);
  return divisors;
}

}  // namespace

double yarn_magnitude(double factor, double weight) {
  return factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(factor);
}

FieldReader rope_fields(FieldReader& config) {
  const Json* older = config.find("rope_scaling");
  return config.nested(older != nullptr && !older->empty() ? "rope_scaling" : "rope_parameters");
}

RopeSettings read_rope_settings(FieldReader& config, int head_size, int context_length) {
  FieldReader fields = rope_fields(config);
  FieldReader parameters = config.nested("rope_parameters");
  RopeSettings rope{.original_context = context_length};
  double share = 1;
  for (FieldReader* place : {&config, &parameters, &fields}) {
    rope.base = positive<double>(*place, "rope_theta", rope.base);
    share = positive<double>(*place, "partial_rotary_factor", share);
  }
  for (FieldReader* place : {&fields, &config}) {
    rope.original_context =
        read_size(*place, "original_max_position_embeddings", kMaxContext, rope.original_context);
  }

  const char* type_key = fields.find("rope_type") != nullptr ? "rope_type" : "type";
  fields.read(type_key, rope.type);
  if (share != 1 && rope.type != "proportional") {
    config.complain("partial_rotary_factor", "only 1 is supported");
  }
  if (rope.type == "linear") {
    rope.scaling = RopeSettings::Scaling::Linear;
    rope.factor = positive<double>(fields, "factor");
    rope.context_length = longest_context(context_length, rope.factor * rope.original_context);
  } else if (rope.type == "yarn") {
    read_yarn(fields, context_length, rope);
  } else if (rope.type == "llama3") {
    rope.divisors = llama3_divisors(fields, rope.base, head_size, rope.original_context);
  } else if (rope.type == "longrope") {
    read_longrope(fields, head_size, context_length, rope);
  } else if (rope.type == "proportional") {
    rope.divisors = proportional_divisors(fields, share, head_size);
  } else if (rope.type != "default" && rope.type != "dynamic") {
    // Dynamic scaling only begins past the stated length, which is where the context ends.
    fields.complain(
        type_key, fmt::format("'{}' is not supported; use default, dynamic, linear, llama3, "
                              "longrope, proportional or yarn, or submit the model as an endpoint",
                              excerpt(rope.type)));
  }
  return rope;
}

Rotary make_rotary(const RopeSettings& settings, int head_size, Rotary::Pairs pairs) {
  const bool is_yarn = settings.scaling == RopeSettings::Scaling::Yarn;
  Rotary rotary{.pairs = pairs};
  for (int pair = 0; pair < head_size / 2; ++pair) {
    double frequency = plain_frequency(settings.base, pair, head_size);
    const float divisor = settings.divisors.empty() ? 1 : settings.divisors.at(pair);
    frequency = divisor == kUnrotated ? 0 : frequency / divisor;
    if (settings.scaling != RopeSettings::Scaling::None) {
      const double share = is_yarn ? yarn_share(settings, pair, head_size) : 1;
      frequency *= 1 - share + share / settings.factor;
    }
    rotary.frequencies.push_back(static_cast<float>(frequency));
  }
  const double usual = is_yarn ? yarn_magnitude(settings.factor) : 1;
  rotary.magnitude = static_cast<float>(usual * settings.gain);
  return rotary;
}

}  // namespace paddock::weights
