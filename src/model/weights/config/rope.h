#pragma once

#include <vector>

#include "base/json/field_reader.h"
#include "model/weights/config/architecture.h"

namespace paddock::weights {

// Rotary position embedding as GGUF records it.
struct RopeSettings {
  enum class Scaling { None, Linear, Yarn };

  double base = 10000;
  Scaling scaling = Scaling::None;
  double factor = 1;

  // One for each pair, or none. Llama 3's scaling takes this form.
  std::vector<float> divisors;

  struct Yarn {
    int original_context = 0;
    double beta_fast = 32;
    double beta_slow = 1;
    bool truncate = true;
    double gain = 1;  // on top of the magnitude that follows from `factor`
  } yarn;
};

// From a config.json, whichever of its spellings it uses. Faults go to the reader's problems.
RopeSettings read_rope_settings(FieldReader& config, int head_size, int context_length);

Rotary make_rotary(const RopeSettings& settings, int head_size, Rotary::Pairs pairs);

}  // namespace paddock::weights
