#include <algorithm>
#include <set>

#include "base/formats/csv_writer.h"
#include "base/json/json_path.h"
#include "server/platform/services/boards.h"
#include "server/web/board_charts.h"
#include "server/web/listing.h"
#include "server/web/pages/pages.h"

namespace paddock::web {
namespace {

constexpr int kModelsInMatrix = 10;

Listing listing_of(const Visit& visit) {
  return {visit,
          {.path = "/",
           .columns = {{"rank", "place"},
                       {"name", "display_name"},
                       {"rating", "celo_rating", true},
                       {"battles", "num_battles", true},
                       {"wins", "win_ratio", true},
                       {"safety", "family_friendly_score", true},
                       {"throughput", "throughput_3p7s", true},
                       {"cost", "cost_per_1000_replies"}},
           .searched = {"submission_id", "display_name", "language_model", "developer_uid"},
           .filters = {"status", "hardware_name", "eligible"},
           .parameters = {"board", "plot", "grouped"}}};
}

arena::Board board_of(const Visit& visit) {
  return visit.query("board") == "auto" ? arena::Board::Auto : arena::Board::People;
}

platform::BoardView view_of(const Visit& visit) {
  return visit.ask(platform::view_board, board_of(visit),
                   arena::RowFilter{.is_best_of_repo = visit.query("grouped") == "true"});
}

// With the two fields that the listing sorts and filters by.
Json rows_of(const platform::BoardView& view) {
  Json rows = Json::array();
  for (const arena::BoardRow* row : view.rows) {
    Json fields = view.fields_of(*row);
    fields["place"] = rows.size() + 1;
    fields["eligible"] = json_at(fields, "ineligible_reason").is_null();
    rows.push_back(std::move(fields));
  }
  return rows;
}

std::set<std::string> values_of(const Json& rows, std::string_view field) {
  std::set<std::string> values;
  for (const Json& row : rows) values.insert(text_at(row, field));
  values.erase("");
  return values;
}

// The viewer's first job in the queue, or null.
Json first_job(const Visit& visit) {
  if (!visit.may(access::Action::Read)) return nullptr;
  const Json jobs = visit.ask(platform::list_jobs).at("jobs");
  return jobs.empty() ? Json() : jobs.front();
}

bool may_open_card(const Visit& visit, const Json& row) {
  return visit.viewer &&
         may_act_on(*visit.viewer, access::Action::Read, text_at(row, "developer_uid"));
}

}  // namespace

Json leaderboard_page(const Visit& visit) {
  const Listing listing = listing_of(visit);
  const arena::Board board = board_of(visit);
  const Price& price = visit.query("plot") == "cost" ? kCost : kThroughput;
  const platform::BoardView view = view_of(visit);
  const platform::BoardView ungrouped = visit.ask(platform::view_board, board, arena::RowFilter());
  Json rows = rows_of(view);
  Json page{{"board", arena::kBoardNames.of(board)},
            {"fit", view.fit()},
            {"is_empty", rows.empty()},
            {"arriving", rows.empty() ? first_job(visit) : Json()},
            {"statuses", values_of(rows, "status")},
            {"hardware", values_of(rows, "hardware_name")},
            {"has_costs", !values_of(rows, kCost.field).empty()},
            {"plots_cost", !price.is_better_high},
            {"links",
             {{"people", listing.link("board", "")},
              {"auto", listing.link("board", "auto")},
              {"throughput", listing.link("plot", "")},
              {"cost", listing.link("plot", "cost")}}},
            {"matrix", heat_map(ungrouped.win_matrix(kModelsInMatrix))}};
  for (Json& row : rows) {
    row["link"] =
        may_open_card(visit, row) ? Json(card_path(text_at(row, "submission_id"))) : Json();
  }
  const std::vector<Json> selected = listing.select(std::move(rows));
  page["rows"] = listing.page_of(selected);
  page["bar_scale"] = add_interval_bars(page["rows"]);
  page["listing"] = listing.describe(selected.size());
  page["frontier"] = frontier_chart(selected, price);
  return page;
}

std::string leaderboard_csv(const Visit& visit) {
  const std::vector<Json> rows = listing_of(visit).select(rows_of(view_of(visit)));
  std::vector<std::string> columns{"rank",        "submission_id", "display_name", "celo_rating",
                                   "rating_lo95", "rating_hi95",   "num_battles",  "win_ratio"};
  for (const Json& row : rows) {
    for (const auto& [name, value] : row.items()) {
      if (value.is_primitive() && name != "place" && !std::ranges::contains(columns, name))
        columns.push_back(name);
    }
  }
  return csv_table(columns, rows);
}

}  // namespace paddock::web
