#pragma once

#include <span>
#include <string>
#include <vector>

namespace paddock::web {

struct Tick {
  double value;
  std::string label;
};

// A time that the API wrote, in the unit of Scale::Unit::Time.
double seconds_of(const std::string& timestamp);

// Lays values along an axis that begins and ends at round numbers.
class Scale {
 public:
  enum class Unit {
    Number,
    Time,  // seconds since 1970, labelled in UTC
  };

  // Holds all of `values`, of which there may be none.
  explicit Scale(std::span<const double> values, Unit unit = Unit::Number);

  // From 0 to 100.
  double place(double value) const;

  // Two to seven of them.
  std::vector<Tick> ticks() const;

 private:
  std::string label(double value) const;

  Unit unit_;
  double step_;
  double min_;
  double max_;
};

}  // namespace paddock::web
