#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/field_reader.h"
#include "model/weights/config/architecture.h"

namespace paddock::weights {

// The divisor of a pair that does not turn at all.
inline constexpr float kUnrotated = 1e30F;

// Rotary position embedding as GGUF records it.
struct RopeSettings {
  enum class Scaling { None, Linear, Yarn };

  std::string type = "default";  // as config.json names it
  double base = 10000;
  Scaling scaling = Scaling::None;
  double factor = 1;
  double gain = 1;  // on the sines and cosines, beside what follows from YaRN's `factor`

  int original_context = 0;           // the length before scaling
  std::optional<int> context_length;  // if the rope serves another than the config states

  // One for each pair, or none. Llama 3's scaling takes this form.
  std::vector<float> divisors;

  struct Yarn {
    double beta_fast = 32;
    double beta_slow = 1;
    bool truncate = true;
  } yarn;
};

// The object in a config.json that holds the rope's settings.
FieldReader rope_fields(FieldReader& config);

// YaRN's usual factor on the sines and cosines.
double yarn_magnitude(double factor, double weight = 1);

// From a config.json, whichever of its spellings it uses. Faults go to the reader's problems.
RopeSettings read_rope_settings(FieldReader& config, int head_size, int context_length);

Rotary make_rotary(const RopeSettings& settings, int head_size, Rotary::Pairs pairs);

}  // namespace paddock::weights
