#pragma once

#include <cstdint>
#include <optional>
#include <span>

// Tests that may be looked at after every user: each error rate holds for all the looks together.
namespace paddock::stats {

inline constexpr double kFalseVerdictRate = 0.05;
inline constexpr double kFalseSplitAlarmRate = 0.001;

// In each arm. The intervals rest on the central limit theorem.
inline constexpr int64_t kMinUsers = 20;

// One value from each user of an arm.
struct Sample {
  int64_t count = 0;
  double sum = 0;
  double sum_of_squares = 0;

  void add(double value, int64_t users = 1);
  Sample& operator+=(const Sample& other);

  // With each value moved `share` of the way to `target`.
  Sample moved_toward(double target, double share) const;

  double mean() const { return sum / count; }
  bool operator==(const Sample&) const = default;
};

// How a treatment's mean differs from the control's.
struct Effect {
  double difference = 0;
  double lo95 = 0;
  double hi95 = 0;
  double standardized = 0;  // the difference, in standard deviations of a user's value
  double p_value = 1;       // below kFalseVerdictRate just when the interval leaves out 0
};

// The error rate is shared by `comparisons` treatments. Nothing if an arm has fewer than
// kMinUsers, or if all values are the same.
std::optional<Effect> measure_effect(const Sample& control, const Sample& treatment,
                                     int comparisons = 1);

// Below kFalseSplitAlarmRate, users did not reach the arms in the proportions of `shares`, which
// add up to 1.
double split_p_value(std::span<const int64_t> users, std::span<const double> shares);

}  // namespace paddock::stats
