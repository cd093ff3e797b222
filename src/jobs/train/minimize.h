#pragma once

#include <Eigen/Core>

#include <deque>
#include <ranges>
#include <vector>

namespace paddock::train {

using Vector = Eigen::VectorXf;

// The latest steps of L-BFGS, from which it estimates the inverse of the Hessian.
class Curvature {
 public:
  void remember(Vector step, Vector gradient_change) {
    const float product = step.dot(gradient_change);
    if (product <= 0) return;
    if (steps_.size() == kRemembered) steps_.pop_front();
    steps_.push_back({std::move(step), std::move(gradient_change), product});
  }

  // Nocedal's two loops.
  Vector downhill(const Vector& gradient) const {
    if (steps_.empty()) return -gradient.normalized();
    Vector direction = -gradient;
    std::vector<float> shares;
    for (const Step& past : steps_ | std::views::reverse) {
      shares.push_back(past.step.dot(direction) / past.product);
      direction -= shares.back() * past.gradient_change;
    }
    direction *= steps_.back().product / steps_.back().gradient_change.squaredNorm();
    for (const Step& past : steps_) {
      direction += (shares.back() - past.gradient_change.dot(direction) / past.product) * past.step;
      shares.pop_back();
    }
    return direction;
  }

 private:
  static constexpr size_t kRemembered = 6;

  struct Step {
    Vector step;
    Vector gradient_change;
    float product;
  };
  std::deque<Step> steps_;
};

// Moves `point` to the minimum of a smooth, convex and positive function. `objective(point,
// gradient)` returns its value and writes its gradient.
template <typename Objective>
void minimize(const Objective& objective, Vector& point) {
  constexpr int kMaxSteps = 300;
  constexpr double kSettled = 2e-5;  // a step's gain, as a share of the value
  constexpr double kSufficient = 1e-4;
  constexpr float kMinStep = 1e-6F;

  Curvature curvature;
  Vector gradient(point.size());
  Vector next_gradient(point.size());
  double value = objective(point, gradient);
  for (int steps = 0, small_gains = 0; steps < kMaxSteps && small_gains < 2; ++steps) {
    const Vector direction = curvature.downhill(gradient);
    const double slope = gradient.dot(direction);
    float length = 1;
    double next_value = objective(point + direction, next_gradient);
    while (next_value > value + kSufficient * length * slope) {
      length /= 4;
      if (length < kMinStep) return;
      next_value = objective(point + length * direction, next_gradient);
    }
    point += length * direction;
    curvature.remember(length * direction, next_gradient - gradient);
    gradient.swap(next_gradient);
    small_gains = value - next_value <= kSettled * value ? small_gains + 1 : 0;
    value = next_value;
  }
}

}  // namespace paddock::train
