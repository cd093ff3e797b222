#include "model/weights/config/architecture_fields.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/strings.h"

namespace paddock::weights {
namespace {

struct NamedActivation {
  std::string_view name;
  Activation activation;
};

constexpr auto kActivations = std::to_array<NamedActivation>({
    {"silu", Activation::Silu},
    {"swish", Activation::Silu},
    {"gelu", Activation::Gelu},
    {"gelu_new", Activation::GeluTanh},
    {"gelu_fast", Activation::GeluTanh},
    {"gelu_pytorch_tanh", Activation::GeluTanh},
    {"relu", Activation::Relu},
    {"tanh", Activation::Tanh},
});

}  // namespace

Architecture outline_of(const Family& family) {
  return {.is_decoder = family.is_decoder,
          .norm = family.norm,
          .norm_placement = family.norm_placement,
          .activation = family.activation,
          .pooler_activation = family.pooler_activation};
}

std::vector<std::string> numbered_labels(size_t count) {
  std::vector<std::string> labels(count);
  for (size_t index = 0; index < count; ++index) labels[index] = fmt::format("LABEL_{}", index);
  return labels;
}

int read_size(FieldReader& fields, std::string_view name, int max, std::optional<int> fallback) {
  int size = fallback.value_or(1);
  fallback ? fields.read(name, size) : fields.require(name, size);
  if (size >= 1 && size <= max) return size;
  fields.complain(name, fmt::format("must be from 1 to {}, not {}", max, size));
  return 1;
}

int read_count(FieldReader& fields, std::string_view name, int max) {
  int count = 0;
  fields.read(name, count);
  if (count >= 0 && count <= max) return count;
  fields.complain(name, fmt::format("must be from 0 to {}, not {}", max, count));
  return 0;
}

void read_activation(FieldReader& fields, std::string_view name, Activation& activation) {
  std::string given;
  if (!fields.read(name, given)) return;
  const auto* found = std::ranges::find(kActivations, given, &NamedActivation::name);
  if (found != kActivations.end()) {
    activation = found->activation;
    return;
  }
  const auto known = kActivations | std::views::transform(&NamedActivation::name);
  fields.complain(name, fmt::format("'{}' is not supported; these are: {}", excerpt(given),
                                    fmt::join(known, ", ")));
}

std::string_view to_string(Activation activation) {
  return std::ranges::find(kActivations, activation, &NamedActivation::activation)->name;
}

}  // namespace paddock::weights
