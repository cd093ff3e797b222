#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "server/web/scale.h"

namespace paddock::web {

struct Point {
  double x = 0;
  double y = 0;
  std::optional<double> low;  // an interval around y
  std::optional<double> high;
  std::string hint;   // shown under the pointer
  std::string label;  // written beside it, where there is room
  std::string link;
};

struct Series {
  enum class Style {
    Line,   // intervals are a band
    Dots,   // intervals are whiskers
    Faint,  // dots in the background
    Steps,  // dots, joined by a staircase that falls to the right or rises to it
  };

  std::string name;
  Style style = Style::Line;
  std::vector<Point> points;
};

struct Axis {
  std::string title;
  Scale::Unit unit = Scale::Unit::Number;
  bool from_zero = false;
};

// A level to read the series against.
struct Rule {
  double y = 0;
  std::string label;
};

struct Chart {
  std::string description;  // for those who cannot see it
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::optional<Rule> rule;
};

// What parts/chart.html draws, or null if there are no points. Places are percentages, so a chart
// takes any width and its text keeps its size.
Json draw(const Chart& chart);

}  // namespace paddock::web
