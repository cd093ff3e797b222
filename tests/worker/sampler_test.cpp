#include "worker/scheduling/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/errors.h"

namespace paddock::worker {
namespace {

using chat::GenerationParams;
using testing::ElementsAre;

// Spread over three blocks, with a long tail, so that every path has work to do.
std::vector<float> uneven_logits() {
  std::vector<float> logits(1300);
  for (size_t i = 0; i < logits.size(); ++i) {
    logits[(i * 577) % logits.size()] = -std::log(static_cast<float>(i + 1));
  }
  return logits;
}

// The definition, as transformers has it.
std::vector<double> expected_probabilities(const std::vector<float>& logits,
                                           const GenerationParams& params) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t token) { return logits[token]; });
  if (params.top_k > 0) order.resize(std::min<size_t>(params.top_k, order.size()));
  const auto weight = [&](size_t token) { return std::exp(logits[token] / params.temperature); };
  double total = 0;
  for (const size_t token : order) total += weight(token);

  std::vector<double> probabilities(logits.size());
  double kept = 0;
  for (const size_t token : order) {
    if (kept >= params.top_p * total || weight(token) < params.min_p * weight(order[0])) break;
    kept += probabilities[token] = weight(token);
  }
  for (double& probability : probabilities) probability /= kept;
  return probabilities;
}

// Pearson's statistic in standard deviations from its mean. Rare tokens are pooled.
double surprise(const std::vector<int>& counts, const std::vector<double>& probabilities) {
  const double draws = std::accumulate(counts.begin(), counts.end(), 0.0);
  double statistic = 0;
  double cells = 0;
  double seen = 0;
  double expected = 0;
  for (size_t token = 0; token < counts.size(); ++token) {
    if (probabilities[token] == 0 && counts[token] > 0) return INFINITY;
    seen += counts[token];
    expected += probabilities[token] * draws;
    if (expected < 50) continue;
    statistic += (seen - expected) * (seen - expected) / expected;
    ++cells;
    seen = expected = 0;
  }
  return (statistic - cells) / std::sqrt(2 * cells);
}

std::vector<Token> greedy_run(Sampling sampling, std::vector<float> logits,
                              const std::vector<Token>& prompt = {}) {
  sampling.params.temperature = 0;
  sampling.prompt_set = token_set(prompt);
  Sampler sampler(sampling, 0);
  std::vector<Token> tokens(5);
  for (Token& token : tokens) token = sampler.draw(logits).token;
  return tokens;
}

TEST(Sampler, DrawsFollowTheDistributionThatTheParametersDefine) {
  std::vector<float> logits = uneven_logits();
  for (const GenerationParams& params : std::vector<GenerationParams>{
           {.top_k = 40},
           {.top_k = 0},
           {.temperature = 0.6, .top_k = 0},
           {.temperature = 1.7, .top_k = 99999},
           {.top_p = 0.5, .top_k = 0},
           {.top_p = 0.8, .top_k = 0},
           {.temperature = 2, .top_p = 0.33, .top_k = 0},
           {.min_p = 0.0052, .top_k = 0},
           {.temperature = 1.3, .top_p = 0.9, .min_p = 0.09, .top_k = 30}}) {
    const Sampling sampling{.params = params, .seed = 1};
    Sampler sampler(sampling, 0);
    std::vector<int> counts(logits.size());
    for (int i = 0; i < 10000; ++i) ++counts[sampler.draw(logits).token];

    GenerationParams warmer = params;
    warmer.temperature *= 1.25;
    EXPECT_LT(surprise(counts, expected_probabilities(logits, params)), 4);
    EXPECT_GT(surprise(counts, expected_probabilities(logits, warmer)), 4);
  }
}

TEST(Sampler, XtcSometimesLeavesOnlyTheLeastLikelyOfTheLikelyTokens) {
  std::vector<float> logits = uneven_logits();
  for (GenerationParams params : std::vector<GenerationParams>{
           {.top_k = 40}, {.top_k = 0}, {.top_p = 0.8, .top_k = 0}, {.min_p = 0.11, .top_k = 0}}) {
    params.xtc_probability = 0.6;
    params.xtc_threshold = 0.04;
    const std::vector<double> plain = expected_probabilities(logits, params);
    double last = 1;
    for (const double probability : plain) {
      if (probability >= params.xtc_threshold) last = std::min(last, probability);
    }
    double left = 0;
    for (const double probability : plain) left += probability <= last ? probability : 0;
    std::vector<double> expected = plain;
    for (double& probability : expected)
      probability *= probability <= last ? 0.4 + 0.6 / left : 0.4;

    const auto counts = [&](const Sampling& sampling) {
      Sampler sampler(sampling, 0);
      std::vector<int> drawn(logits.size());
      for (int i = 0; i < 5000; ++i) ++drawn[sampler.draw(logits).token];
      return drawn;
    };
    EXPECT_LT(surprise(counts({.params = params}), expected), 4);
    EXPECT_LT(surprise(counts({.params = params, .xtc_spared = {0}}), plain), 4);
  }
}

TEST(Sampler, DryPenalizesWhatWouldProlongARepeatUpToTheLastBreaker) {
  const auto penalties = [](std::string_view text, std::vector<std::string> breakers = {}) {
    constexpr std::string_view kLetters = "abcdefgh";
    std::vector<Token> tokens;
    for (const char letter : text) tokens.push_back(letter - 'a');
    return DryPenalty(
               {.dry_multiplier = 3, .dry_base = 2, .dry_sequence_breakers = std::move(breakers)},
               tokens, [=](Token token) { return kLetters.substr(token, 1); })
        .penalties();
  };
  using testing::Pair;
  EXPECT_THAT(penalties("abcdebcdfcdgdhabcd"), ElementsAre(Pair(4, 12), Pair(5, 6), Pair(6, 3)));
  EXPECT_THAT(penalties("abcdeabcd", {"ab"}), ElementsAre(Pair(4, 3)));
  EXPECT_THAT(penalties("abcdeabcd", {"e"}), ElementsAre());
}

TEST(Sampler, PenaltiesAndBiasFollowTheirDefinitions) {
  EXPECT_THAT(greedy_run({.params = {.presence_penalty = 1.5}}, {3, 2, 1}, {0}),
              ElementsAre(0, 1, 0, 0, 0));
  EXPECT_THAT(greedy_run({.params = {.frequency_penalty = 0.7}}, {3, 2, 1}, {0}),
              ElementsAre(0, 0, 1, 0, 1));
  EXPECT_THAT(greedy_run({.params = {.repetition_penalty = 2}}, {3, 2, 1.6}, {0}),
              ElementsAre(1, 2, 0, 0, 0));
  EXPECT_THAT(greedy_run({.params = {.repetition_penalty = 2}}, {-1, -1.5, -3}),
              ElementsAre(0, 1, 0, 0, 0));
  EXPECT_THAT(greedy_run({.logit_bias = {{0, -100}, {2, 1.5}}}, {3, 2, 1}), testing::Each(2));
}

TEST(Sampler, ATokenIsPenalizedOnceHoweverOftenItIsInThePromptAndTheReply) {
  EXPECT_THAT(greedy_run({.params = {.repetition_penalty = 2}}, {8, 3, 1}, {0, 2, 0, 0}),
              testing::Each(0));
}

TEST(Sampler, LogprobsAreTheModelsOwnAndTheLogitsAreLeftAsTheyWere) {
  const std::vector<float> original{std::log(0.7F), std::log(0.2F), std::log(0.1F)};
  const Sampling sampling{.params = {.temperature = 0.1, .repetition_penalty = 1.1},
                          .logit_bias = {{2, 50}},
                          .wants_logprob = true,
                          .top_logprobs = 2,
                          .prompt_set = {2}};
  std::vector<float> logits = original;
  const Draw draw = Sampler(sampling, 0).draw(logits);
  EXPECT_EQ(logits, original);
  EXPECT_EQ(draw.token, 2);
  EXPECT_NEAR(draw.logprob, original[2], 1e-5);
  ASSERT_EQ(draw.top.size(), 2);
  EXPECT_EQ(draw.top[1].token, 1);
  EXPECT_NEAR(draw.top[1].logit, original[1], 1e-5);
}

TEST(Sampler, ExtremeParametersStillDraw) {
  for (const GenerationParams& params :
       std::vector<GenerationParams>{{.temperature = 1e-300, .top_k = 0},
                                     {.temperature = 1e300, .top_p = 1e-300, .top_k = 0},
                                     {.min_p = 1},
                                     {.top_k = 0, .repetition_penalty = 1e-300}}) {
    std::vector<float> logits{1, 5, 2};
    const Sampling sampling{.params = params, .prompt_set = {1}};
    EXPECT_EQ(Sampler(sampling, 0).draw(logits).token, 1);
  }
}

TEST(Sampler, LogitsThatAreNotNumbersAreAnError) {
  for (const int top_k : {0, 2}) {
    std::vector<float> logits(9, NAN);
    const Sampling sampling{.params = {.top_k = top_k}};
    EXPECT_THAT([&] { Sampler(sampling, 0).draw(logits); },
                fails_with(ErrorKind::Invalid, "not finite"));
  }
}

}  // namespace
}  // namespace paddock::worker
