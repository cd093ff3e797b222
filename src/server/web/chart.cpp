#include "server/web/chart.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/enum_names.h"
#include "base/strings.h"

namespace paddock::web {
namespace {

constexpr auto kStyleNames = enum_names<Series::Style>("line", "dots", "faint", "steps");
constexpr size_t kMaxDotsOnALine = 24;
constexpr size_t kMaxLabel = 24;

// The room that a label takes, in percent.
constexpr double kLabelWidth = 35;
constexpr double kLabelHeight = 7;

class Drawing {
 public:
  Drawing(const Scale& x, const Scale& y) : x_(x), y_(y) {}

  double across(double x) const { return x_.place(x); }
  double down(double y) const { return std::round(1e4 - 100 * y_.place(y)) / 100; }

  Json draw(const Series& series) {
    const bool is_line = series.style == Series::Style::Line;
    Json dots = Json::array();
    if (!is_line || series.points.size() <= kMaxDotsOnALine) {
      for (const Point& point : series.points) dots.push_back(dot(point, series));
    }
    return {{"name", series.name},
            {"style", kStyleNames.of(series.style)},
            {"line", line(series)},
            {"band", is_line ? band(series) : ""},
            {"dots", std::move(dots)}};
  }

 private:
  std::string corner(double x, double y) const { return fmt::format("{},{} ", across(x), down(y)); }

  std::string line(const Series& series) const {
    using enum Series::Style;
    std::string corners;
    if (series.style != Line && series.style != Steps) return corners;
    const Point* before = nullptr;
    for (const Point& point : series.points) {
      if (series.style == Steps && before != nullptr) {
        corners += point.y < before->y ? corner(before->x, point.y) : corner(point.x, before->y);
      }
      corners += corner(point.x, point.y);
      before = &point;
    }
    return corners;
  }

  std::string band(const Series& series) const {
    std::string corners;
    for (const Point& point : series.points) {
      if (point.low && point.high) corners += corner(point.x, *point.high);
    }
    for (const Point& point : series.points | std::views::reverse) {
      if (point.low && point.high) corners += corner(point.x, *point.low);
    }
    return corners;
  }

  Json dot(const Point& point, const Series& series) {
    const double x = across(point.x);
    const double y = down(point.y);
    Json dot{{"x", x}, {"y", y}, {"hint", point.hint}, {"link", point.link}, {"label", ""}};
    dot["whisker"] = nullptr;
    if (point.low && point.high &&
        (series.style != Series::Style::Line || series.points.size() == 1)) {
      dot["whisker"] = {{"from", down(*point.high)}, {"to", down(*point.low)}};
    }
    if (!point.label.empty() && claim_room(x, y)) dot["label"] = excerpt(point.label, kMaxLabel);
    return dot;
  }

  bool claim_room(double x, double y) {
    const bool is_taken = std::ranges::any_of(labelled_, [&](const auto& other) {
      return std::abs(other.first - x) < kLabelWidth && std::abs(other.second - y) < kLabelHeight;
    });
    if (!is_taken) labelled_.emplace_back(x, y);
    return !is_taken;
  }

  const Scale& x_;
  const Scale& y_;
  std::vector<std::pair<double, double>> labelled_;
};

}  // namespace

Json draw(const Chart& chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) {
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.y, point.low.value_or(point.y), point.high.value_or(point.y)});
    }
  }
  if (xs.empty()) return nullptr;
  if (chart.x.from_zero) xs.push_back(0);
  if (chart.y.from_zero) ys.push_back(0);
  if (chart.rule) ys.push_back(chart.rule->y);

  const Scale x(xs, chart.x.unit);
  const Scale y(ys, chart.y.unit);
  Drawing drawing(x, y);
  Json drawn{{"description", chart.description},
             {"x_title", chart.x.title},
             {"y_title", chart.y.title},
             {"rule", nullptr}};
  for (const Tick& tick : x.ticks()) {
    drawn["x_ticks"].push_back({{"at", drawing.across(tick.value)}, {"label", tick.label}});
  }
  for (const Tick& tick : y.ticks()) {
    drawn["y_ticks"].push_back({{"at", drawing.down(tick.value)}, {"label", tick.label}});
  }
  for (const Series& series : chart.series) {
    if (!series.points.empty()) drawn["series"].push_back(drawing.draw(series));
  }
  if (chart.rule)
    drawn["rule"] = {{"at", drawing.down(chart.rule->y)}, {"label", chart.rule->label}};
  return drawn;
}

}  // namespace paddock::web
