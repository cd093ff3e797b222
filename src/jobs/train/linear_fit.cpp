#include "jobs/train/linear_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "domain/stats/bradley_terry.h"
#include "jobs/train/minimize.h"
#include "jobs/train/split.h"

namespace paddock::train {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr int kTerms = scoring::kTermBuckets;
constexpr int kNoFold = -1;
constexpr std::array kLexicalScales{0.5F, 1.5F, 4.5F};
constexpr std::array kPenalties{1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03};

struct Setting {
  double penalty = 0;
  float lexical_scale = 0;
};

// The problem with its features on one scale, so that one penalty suits them all. A point holds the
// dense weights, then those of the terms that occur, then the biases; each as a change from the
// start.
class Design {
 public:
  explicit Design(const FitProblem& problem)
      : problem_(problem),
        width_(std::ssize(problem.texts.front().dense)),
        groups_(problem.groups),
        start_scores_(Vector::Zero(std::ssize(problem.texts))) {
    groups_.resize(problem.texts.size());
    biases_ = 1 + std::ranges::max(groups_);
    for (Eigen::Index text = 0; problem.start && text < start_scores_.size(); ++text) {
      const scoring::Features& features = problem.texts[text];
      start_scores_[text] = static_cast<float>(problem.start->score(features) + features.penalty);
    }
    standardize_dense();
    weigh_terms_by_rarity();
    for (const Example& example : problem.examples) total_weight_ += example.weight;
  }

  Vector origin() const { return Vector::Zero(width_ + rarities_.size() + biases_); }

  void fit(const Setting& setting, int left_out, Vector& point) const {
    minimize(
        [&](const Vector& at, Vector& gradient) {
          Vector slopes = Vector::Zero(dense_.rows());
          const double sum =
              loss(scores(at, setting), [&](int fold) { return fold != left_out; }, slopes);
          gradient = gradient_of(slopes, setting);
          const auto penalized = at.head(at.size() - biases_);
          gradient.head(penalized.size()) += static_cast<float>(setting.penalty) * penalized;
          return sum + setting.penalty / 2 * penalized.cast<double>().squaredNorm();
        },
        point);
  }

  // The fold's share of the mean loss.
  double validate(const Setting& setting, int left_out, const Vector& point) const {
    Vector slopes = Vector::Zero(dense_.rows());
    return loss(
               scores(point, setting), [&](int fold) { return fold == left_out; }, slopes) /
           static_cast<double>(problem_.examples.size());
  }

  // For features as they come.
  scoring::HeadWeights weights_of(const Vector& point, const Setting& setting) const {
    Vector dense = point.head(width_).cwiseProduct(dense_scales_);
    Vector terms = term_weights(point, setting);
    float bias = point.tail(biases_)[0] - dense.dot(dense_means_);
    if (const auto& start = problem_.start) {
      dense += Vector::Map(start->dense.data(), width_);
      terms += Vector::Map(start->terms.data(), kTerms);
      bias += start->bias;
    }
    return {{dense.begin(), dense.end()}, {terms.begin(), terms.end()}, bias};
  }

 private:
  void standardize_dense() {
    constexpr float kMinDeviation = 1e-6F;
    dense_.resize(std::ssize(problem_.texts), width_);
    for (Eigen::Index text = 0; text < dense_.rows(); ++text) {
      dense_.row(text) = Vector::Map(problem_.texts[text].dense.data(), width_);
    }
    dense_means_ = dense_.colwise().mean();
    dense_.rowwise() -= dense_means_.transpose();
    const Vector deviations = dense_.cwiseAbs2().colwise().mean().cwiseSqrt();
    dense_scales_.resize(width_);
    Eigen::Index column = 0;
    for (const auto [size, min_deviation] : problem_.blocks) {
      for (size_t i = 0; i < size; ++i, ++column) {
        const float spread =
            std::max(deviations[column], min_deviation) * std::sqrt(static_cast<float>(size));
        dense_scales_[column] = deviations[column] > kMinDeviation ? 1 / spread : 0;
      }
    }
    dense_.array().rowwise() *= dense_scales_.transpose().array();
  }

  // Inverse document frequency, scaled so that the terms of a typical text keep length 1.
  void weigh_terms_by_rarity() {
    Vector all_counts = Vector::Zero(kTerms);
    for (const scoring::Features& text : problem_.texts) {
      for (const scoring::Term term : text.terms) ++all_counts[term];
    }
    for (int term = 0; term < kTerms; ++term) {
      if (all_counts[term] > 0) occurring_.push_back(term);
    }
    const Vector counts = all_counts(occurring_);
    rarities_ = 1 + (static_cast<float>(dense_.rows() + 1) / (counts.array() + 1)).log();
    if (counts.sum() > 0) rarities_ /= std::sqrt(counts.dot(rarities_.cwiseAbs2()) / counts.sum());
  }

  // One for each bucket.
  Vector term_weights(const Vector& point, const Setting& setting) const {
    Vector weights = Vector::Zero(kTerms);
    weights(occurring_) =
        setting.lexical_scale * point.segment(width_, rarities_.size()).cwiseProduct(rarities_);
    return weights;
  }

  Vector scores(const Vector& point, const Setting& setting) const {
    const Vector weights = term_weights(point, setting);
    Vector scores = start_scores_ + dense_ * point.head(width_) + point.tail(biases_)(groups_);
    for (Eigen::Index text = 0; text < scores.size(); ++text) {
      const scoring::Features& features = problem_.texts[text];
      scores[text] +=
          features.term_value() *
          std::transform_reduce(features.terms.begin(), features.terms.end(), 0.0F, std::plus(),
                                [&](scoring::Term term) { return weights[term]; });
    }
    return scores;
  }

  // Of the examples in the wanted folds, with weights that average 1. Adds to `slopes` how it
  // changes with each text's score.
  double loss(const Vector& scores, const std::function<bool(int)>& is_wanted,
              Vector& slopes) const {
    double sum = 0;
    for (const Example& example : problem_.examples) {
      if (!is_wanted(example.fold)) continue;
      const double weight = example.weight * problem_.examples.size() / total_weight_;
      double log_odds = 0;
      for (const auto& [text, factor] : example.parts) log_odds += factor * scores[text];
      sum += weight * (std::max(-log_odds, 0.0) + std::log1p(std::exp(-std::abs(log_odds))));
      const auto surprise = static_cast<float>(weight * stats::logistic(-log_odds));
      for (const auto& [text, factor] : example.parts) slopes[text] -= surprise * factor;
    }
    return sum;
  }

  Vector gradient_of(const Vector& slopes, const Setting& setting) const {
    Vector gradient = origin();
    gradient.head(width_).noalias() = dense_.transpose() * slopes;
    Vector of_terms = Vector::Zero(kTerms);
    for (Eigen::Index text = 0; text < slopes.size(); ++text) {
      if (slopes[text] == 0) continue;
      gradient.tail(biases_)[groups_[text]] += slopes[text];
      const float slope = slopes[text] * problem_.texts[text].term_value();
      for (const scoring::Term term : problem_.texts[text].terms) of_terms[term] += slope;
    }
    gradient.segment(width_, rarities_.size()) =
        setting.lexical_scale * rarities_.cwiseProduct(of_terms(occurring_));
    return gradient;
  }

  const FitProblem& problem_;
  Eigen::Index width_;
  std::vector<int> groups_;
  Eigen::Index biases_ = 1;
  Vector start_scores_;
  Matrix dense_;
  Vector dense_means_;
  Vector dense_scales_;
  std::vector<int> occurring_;
  Vector rarities_;  // one for each of those
  double total_weight_ = 0;
};

struct Trial {
  Setting setting;
  double loss = std::numeric_limits<double>::infinity();
  std::vector<Vector> points;  // one for each fold left out
};

// Lowers the penalty, each fit starting where the last ended, until the loss rises.
Trial best_penalty(const Design& design, float lexical_scale, ThreadPool& pool,
                   const std::function<void(size_t)>& on_penalty) {
  Trial best{.points = std::vector(kFolds, design.origin())};
  for (size_t tried = 0; tried < kPenalties.size(); ++tried) {
    on_penalty(tried);
    Trial trial{.setting = {kPenalties[tried], lexical_scale}, .points = best.points};
    std::array<double, kFolds> losses{};
    pool.for_each(kFolds, [&](size_t fold, int /*thread*/) {
      design.fit(trial.setting, static_cast<int>(fold), trial.points[fold]);
      losses[fold] = design.validate(trial.setting, static_cast<int>(fold), trial.points[fold]);
    });
    trial.loss = std::reduce(losses.begin(), losses.end());
    if (trial.loss > best.loss) break;
    best = std::move(trial);
  }
  return best;
}

}  // namespace

Fit fit_head(const FitProblem& problem, ThreadPool& pool, const Progress& progress) {
  constexpr size_t kTrials = kLexicalScales.size() * kPenalties.size();
  const Design design(problem);
  Trial best;
  for (size_t scale = 0; scale < kLexicalScales.size(); ++scale) {
    Trial trial = best_penalty(design, kLexicalScales[scale], pool, [&](size_t tried) {
      progress(Stage::Fit, scale * kPenalties.size() + tried, kTrials);
    });
    if (trial.loss < best.loss) best = std::move(trial);
  }
  Vector point = best.points.front();
  design.fit(best.setting, kNoFold, point);
  progress(Stage::Fit, kTrials, kTrials);

  Fit fit{.weights = design.weights_of(point, best.setting),
          .training = {.penalty = best.setting.penalty,
                       .lexical_scale = best.setting.lexical_scale,
                       .validation_loss = best.loss}};
  for (const Vector& each : best.points) {
    fit.without_fold.push_back(design.weights_of(each, best.setting));
  }
  return fit;
}

}  // namespace paddock::train
