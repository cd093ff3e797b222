#include "server/web/board_charts.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/json/json_path.h"
#include "domain/facts/facts.h"
#include "domain/facts/format.h"
#include "server/web/chart.h"

namespace paddock::web {
namespace {

constexpr int kEvenHeat = 3;
constexpr double kHeatStep = 0.07;  // of win rate

bool is_rated(const Json& row) { return number_at(row, "celo_rating").has_value(); }

Point point_of(const Json& row, const Price& price) {
  const std::string name = text_at(row, "display_name");
  return {.x = row.at(price.field),
          .y = row.at("celo_rating"),
          .low = number_at(row, "rating_lo95"),
          .high = number_at(row, "rating_hi95"),
          .hint = facts::joined(
              {name, facts::with(row, "celo_rating", facts::format_count, "rating {}"),
               facts::with(row, price.field, facts::format_figure), text_at(row, "hardware_name")}),
          .label = name,
          .link = text_at(row, "link")};
}

}  // namespace

Json add_interval_bars(Json& rows) {
  std::vector<double> ends;
  for (const Json& row : rows) {
    if (!is_rated(row)) continue;
    ends.push_back(row.at("rating_lo95"));
    ends.push_back(row.at("rating_hi95"));
  }
  const Scale scale(ends);
  for (Json& row : rows) {
    row["bar"] = !is_rated(row) ? Json()
                                : Json{{"low", scale.place(row.at("rating_lo95"))},
                                       {"rating", scale.place(row.at("celo_rating"))},
                                       {"high", scale.place(row.at("rating_hi95"))}};
  }
  if (ends.empty()) return nullptr;
  return {{"least", scale.ticks().front().label}, {"most", scale.ticks().back().label}};
}

Json frontier_chart(std::span<const Json> rows, const Price& price) {
  std::vector<Point> points;
  for (const Json& row : rows) {
    // Ratings of groups that never met are not on one scale.
    if (is_rated(row) && row.at("rating_group") == 0 && number_at(row, price.field)) {
      points.push_back(point_of(row, price));
    }
  }
  std::ranges::sort(points, {}, [&](const Point& point) {
    return std::pair(price.is_better_high ? -point.x : point.x, -point.y);
  });
  Series frontier{"Frontier", Series::Style::Steps};
  Series others{"Beaten at both", Series::Style::Faint};
  for (Point& point : points) {
    if (frontier.points.empty() || point.y > frontier.points.back().y) {
      frontier.points.push_back(std::move(point));
    } else {
      others.points.push_back({.x = point.x, .y = point.y, .hint = point.hint, .link = point.link});
    }
  }
  std::ranges::sort(frontier.points, {}, &Point::x);
  return draw({.description = fmt::format("Rating against: {}. The frontier has {}.", price.title,
                                          facts::format_counted(frontier.points.size(), "model")),
               .x = {std::string(price.title)},
               .y = {"Rating"},
               .series = {others, frontier}});
}

Json heat_map(const Json& matrix) {
  const Json& models = matrix.at("models");
  Json rows = Json::array();
  for (size_t row = 0; row < models.size(); ++row) {
    Json cells = matrix.at("cells").at(row);
    for (size_t column = 0; column < cells.size(); ++column) {
      Json& cell = cells[column];
      const std::optional<double> share = number_at(cell, "win_ratio");
      if (!share) {
        cell = {{"heat", nullptr}, {"is_self", row == column}};
        continue;
      }
      cell["heat"] =
          std::clamp<long>(kEvenHeat + std::lround((*share - 0.5) / kHeatStep), 0, 2 * kEvenHeat);
      cell["percent"] = std::lround(100 * *share);
      cell["opponent"] = models[column].at("display_name");
    }
    rows.push_back({{"name", models[row].at("display_name")}, {"cells", std::move(cells)}});
  }
  return rows;
}

}  // namespace paddock::web
