#include "jobs/train/linear_fit.h"

#include <gtest/gtest.h>

#include <random>

#include "domain/stats/bradley_terry.h"
#include "jobs/train/split.h"

namespace paddock::train {
namespace {

constexpr scoring::Term kTellingTerm = 77;

// Features of unlike scales and means, one of them constant, and a term that adds 1.5.
double true_log_odds(const scoring::Features& text) {
  return 0.02 * (text.dense[0] - 300) - 100 * text.dense[1] +
         (text.terms.front() == kTellingTerm ? 1.5 : 0) - 0.5;
}

FitProblem drawn_problem(int rows) {
  std::mt19937 random(3);
  std::uniform_real_distribution<float> unit(-1, 1);
  FitProblem problem{.blocks = {{3}}};
  for (int row = 0; row < rows; ++row) {
    const scoring::Features& text = problem.texts.emplace_back(
        std::vector{300 + 100 * unit(random), 0.01F * unit(random), 4.0F},
        std::vector<scoring::Term>(1, kTellingTerm + random() % 2));
    const bool came_true = (unit(random) + 1) / 2 < stats::logistic(true_log_odds(text));
    problem.examples.push_back(
        {.parts = {{problem.texts.size() - 1, came_true ? 1.0F : -1.0F}}, .fold = row % kFolds});
  }
  return problem;
}

Fit fit_with(const FitProblem& problem, int threads) {
  ThreadPool pool(threads);
  return fit_head(problem, pool, [](Stage, size_t, size_t) {});
}

TEST(LinearFit, RecoversTheLogOddsThatMadeTheDataWithAnyNumberOfThreads) {
  const FitProblem problem = drawn_problem(6000);
  const Fit fit = fit_with(problem, 1);
  for (const scoring::Features& text : std::span(problem.texts).first(50)) {
    EXPECT_NEAR(fit.weights.score(text), true_log_odds(text), 0.3);
  }
  EXPECT_EQ(fit.weights.dense[2], 0);
  EXPECT_TRUE(fit_with(problem, 3).weights == fit.weights);
}

TEST(LinearFit, FewExamplesLeaveAGoodStartAlmostAsItIs) {
  FitProblem few = drawn_problem(40);
  const auto error_of = [&](const Fit& fit) {
    double sum = 0;
    for (const scoring::Features& text : few.texts) {
      sum += std::abs(fit.weights.score(text) - true_log_odds(text));
    }
    return sum / static_cast<double>(few.texts.size());
  };
  const double from_scratch = error_of(fit_with(few, 1));
  few.start = fit_with(drawn_problem(6000), 1).weights;
  EXPECT_LT(error_of(fit_with(few, 1)), 0.7 * from_scratch);
}

TEST(LinearFit, DoesNotLearnNoiseByHeart) {
  std::mt19937 random(5);
  FitProblem problem{.blocks = {{1}}};
  for (size_t row = 0; row < 400; ++row) {
    problem.texts.push_back({{0}, {static_cast<scoring::Term>(row)}});
    problem.examples.push_back({.parts = {{row, random() % 2 == 0 ? 1.0F : -1.0F}},
                                .fold = static_cast<int>(row % kFolds)});
  }
  // Each row has a term of its own, so any loss below a coin's would have come from its own label.
  EXPECT_GT(fit_with(problem, 1).training.validation_loss, 0.68);
}

}  // namespace
}  // namespace paddock::train
