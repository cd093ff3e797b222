#include "model/cpu/layers/routing.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <ranges>

namespace paddock::cpu {

void Routing::reshape(size_t tokens, const weights::Experts& experts) {
  active_ = experts.active;
  normalizes_ = experts.normalizes_weights;
  choices_.resize(tokens * active_);
  tokens_.resize(experts.count);
}

void Routing::choose(size_t token, std::span<const float> scores) {
  const auto scored = [&](uint32_t expert) { return Choice{expert, 0, scores[expert]}; };
  // A total order, even if a broken model gives NaN.
  const auto is_better = [](const Choice& one, const Choice& other) {
    const std::strong_ordering order = std::strong_order(one.weight, other.weight);
    return std::is_eq(order) ? one.expert < other.expert : std::is_gt(order);
  };
  const std::span best = std::span(choices_).subspan(token * active_, active_);
  std::ranges::partial_sort_copy(
      std::views::iota(uint32_t{0}, static_cast<uint32_t>(scores.size())) |
          std::views::transform(scored),
      best, is_better);

  const float top = best.front().weight;
  float total = 0;
  for (Choice& choice : best) {
    choice.weight = std::exp(choice.weight - top);
    if (normalizes_) total += choice.weight;
  }
  if (!normalizes_) {
    for (const float score : scores) total += std::exp(score - top);
  }
  for (Choice& choice : best) choice.weight /= total;
  std::ranges::sort(best, {}, &Choice::expert);
}

void Routing::group_by_expert() {
  for (std::vector<uint32_t>& tokens : tokens_) tokens.clear();
  for (size_t index = 0; index < choices_.size(); ++index) {
    std::vector<uint32_t>& tokens = tokens_[choices_[index].expert];
    choices_[index].row = tokens.size();
    tokens.push_back(index / active_);
  }
  chosen_.clear();
  for (size_t expert = 0; expert < tokens_.size(); ++expert) {
    if (!tokens_[expert].empty()) chosen_.push_back(expert);
  }
}

std::span<const Routing::Choice> Routing::choices_of(size_t token) const {
  return std::span(choices_).subspan(token * active_, active_);
}

}  // namespace paddock::cpu
