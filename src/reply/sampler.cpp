#include "reply/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

namespace paddock::reply {
namespace {

using chat::GenerationParams;
using kernels::ScoredToken;

constexpr double kColdest = 1e-5;
constexpr size_t kBlock = 512;

[[noreturn]] void fail_on_logits() {
  fail(ErrorKind::Invalid,
       "the model's logits are not finite numbers; its weights are damaged, or its keys and values "
       "overflow 16 bits and need --kv-type f32");
}

double sum(std::span<const double> weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

// The weight that `point` falls in when all are laid end to end. Leaves `point` relative to it.
size_t locate(std::span<const double> weights, double& point) {
  size_t last_possible = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (point < weights[i]) return i;
    point -= weights[i];
    if (weights[i] > 0) last_possible = i;
  }
  return last_possible;  // only by rounding
}

// A token's weight is its probability, at the temperature, over that of the likeliest token.
class Distribution {
 public:
  Distribution(std::span<const float> logits, const GenerationParams& params)
      : logits_(logits), params_(params) {}

  // `luck` is uniform in [0, 1).
  Token choose(double luck) {
    const size_t top_k = params_.temperature < kColdest ? 1 : params_.top_k;
    if (top_k > 0 && top_k < logits_.size()) {
      rank(top_k);
      cut(sum(weights_));
    } else if (params_.top_p < 1 || params_.min_p > 0) {
      rank_until_cut();
    } else {
      return choose_among_all(luck);
    }
    double point = luck * sum(weights_);
    return ranked_[locate(weights_, point)].token;
  }

 private:
  double weight(float logit) const {
    const double below_best = static_cast<double>(logit) - ranked_.front().logit;
    return std::exp(below_best / std::max(params_.temperature, kColdest));
  }

  void rank(size_t count) {
    ranked_ = kernels::top_logits(logits_, count);
    if (ranked_.empty() || !std::isfinite(ranked_.front().logit)) fail_on_logits();
    weights_.clear();
    for (const ScoredToken& entry : ranked_) weights_.push_back(weight(entry.logit));
  }

  // Applies top-p and min-p. False if they keep all that is ranked.
  bool cut(double total) {
    double kept = 0;
    for (size_t i = 0; i < weights_.size(); ++i) {
      if (kept >= params_.top_p * total || weights_[i] < params_.min_p) {
        weights_.resize(i);
        return true;
      }
      kept += weights_[i];
    }
    return false;
  }

  // Sorting a whole vocabulary is slow, and a real model's nucleus is nearly always small.
  void rank_until_cut() {
    size_t count = 128;
    rank(count);
    const double total =
        params_.top_p < 1 ? sum(block_weights()) : std::numeric_limits<double>::infinity();
    while (!cut(total) && count < logits_.size())
      rank(count = std::min(16 * count, logits_.size()));
  }

  // First a block, then a token in it: all but one block's exponentials are left to the kernel.
  Token choose_among_all(double luck) {
    rank(1);
    const std::vector<double> blocks = block_weights();
    double point = luck * sum(blocks);
    const size_t first = kBlock * locate(blocks, point);
    weights_.clear();
    for (const float logit : block_at(first)) weights_.push_back(weight(logit));
    return static_cast<Token>(first + locate(weights_, point));
  }

  std::span<const float> block_at(size_t first) const {
    return logits_.subspan(first, std::min(kBlock, logits_.size() - first));
  }

  std::vector<double> block_weights() const {
    constexpr float kNoWeight = -1000;
    const float best = ranked_.front().logit;
    const auto coldness = static_cast<float>(1 / params_.temperature);
    std::vector<double> blocks;
    std::array<float, kBlock> tempered{};
    for (size_t first = 0; first < logits_.size(); first += kBlock) {
      const std::span<const float> block = block_at(first);
      std::ranges::copy(block, tempered.begin());
      for (float& logit : tempered) logit = std::max((logit - best) * coldness, kNoWeight);
      const double log_weight = kernels::log_sum_exp(std::span(tempered).first(block.size()));
      if (std::isnan(log_weight)) fail_on_logits();
      blocks.push_back(std::exp(log_weight));
    }
    return blocks;
  }

  std::span<const float> logits_;
  const GenerationParams& params_;
  std::vector<ScoredToken> ranked_;
  std::vector<double> weights_;
};

}  // namespace

std::mt19937_64 random_source(uint64_t seed, size_t candidate) {
  std::seed_seq mixed{seed & 0xFFFFFFFFU, seed >> 32U, static_cast<uint64_t>(candidate)};
  return std::mt19937_64(mixed);
}

Sampler::Sampler(const Sampling& sampling, std::span<const Token> prompt, size_t candidate)
    : sampling_(sampling), random_(random_source(sampling.seed, candidate)) {
  if (sampling.params.repetition_penalty == 1) return;
  for (const Token token : prompt) times_drawn_.try_emplace(token, 0);
}

Draw Sampler::draw(std::span<float> logits) {
  // Not uniform_real_distribution, whose numbers differ between standard libraries.
  const double luck = static_cast<double>(random_() >> 11U) * 0x1p-53;
  const std::vector<ScoredToken> originals = adjust(logits);
  Draw draw{.token = Distribution(logits, sampling_.params).choose(luck)};
  for (const auto& [token, logit] : std::views::reverse(originals)) logits[token] = logit;
  ++times_drawn_[draw.token];
  if (!sampling_.wants_logprob) return draw;

  const float log_total = kernels::log_sum_exp(logits);
  if (!std::isfinite(log_total)) fail_on_logits();
  draw.logprob = logits[draw.token] - log_total;
  if (sampling_.top_logprobs > 0) draw.top = kernels::top_logits(logits, sampling_.top_logprobs);
  for (ScoredToken& entry : draw.top) entry.logit -= log_total;
  return draw;
}

// Returns what each logit was before each change.
std::vector<ScoredToken> Sampler::adjust(std::span<float> logits) const {
  constexpr double kLargest = std::numeric_limits<float>::max() / 2;
  std::vector<ScoredToken> originals;
  const auto set = [&](Token token, double logit) {
    originals.push_back({token, logits[token]});
    logits[token] = static_cast<float>(std::clamp(logit, -kLargest, kLargest));
  };
  for (const auto& [token, bias] : sampling_.logit_bias) set(token, logits[token] + bias);

  const GenerationParams& params = sampling_.params;
  const double repetition = params.repetition_penalty;
  if (repetition == 1 && params.presence_penalty == 0 && params.frequency_penalty == 0) {
    return originals;
  }
  for (const auto& [token, times] : times_drawn_) {
    const double logit = logits[token];
    const double penalty =
        times > 0 ? params.presence_penalty + params.frequency_penalty * times : 0;
    set(token, (logit > 0 ? logit / repetition : logit * repetition) - penalty);
  }
  return originals;
}

}  // namespace paddock::reply
