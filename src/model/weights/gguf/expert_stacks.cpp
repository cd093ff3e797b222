#include "model/weights/gguf/expert_stacks.h"

#include <fmt/format.h>

#include <charconv>

namespace paddock::weights {
namespace {

constexpr std::string_view kStackMark = "_exps.";
constexpr std::string_view kStackEnding = "_exps.weight";

}  // namespace

std::optional<StackPlace> place_in_stack(std::string_view tensor) {
  const size_t mark = tensor.rfind(kStackMark);
  if (mark == std::string_view::npos) return std::nullopt;
  StackPlace place{.stack = fmt::format("{}{}", tensor.substr(0, mark), kStackEnding)};
  const std::string_view rest = tensor.substr(mark + kStackMark.size());
  std::from_chars(rest.begin(), rest.end(), place.expert);
  if (tensor_at(place) != tensor) return std::nullopt;
  return place;
}

bool is_stack(std::string_view tensor) { return tensor.ends_with(kStackEnding); }

std::string tensor_at(const StackPlace& place) {
  const std::string_view stem(place.stack.data(), place.stack.size() - kStackEnding.size());
  return fmt::format("{}{}{}.weight", stem, kStackMark, place.expert);
}

}  // namespace paddock::weights
