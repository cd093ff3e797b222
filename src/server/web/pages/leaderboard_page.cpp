#include <algorithm>
#include <set>

#include "base/formats/csv_writer.h"
#include "base/json/json_path.h"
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

std::string_view board_of(const Visit& visit) {
  return visit.query("board") == "auto" ? "auto" : "people";
}

// The route's table, its rows with what the listing needs.
Json fetch_table(const Visit& visit) {
  Json table = visit.get(fmt::format("/leaderboard?format=table&board={}{}", board_of(visit),
                                     visit.query("grouped") == "true" ? "&group=repo" : ""));
  size_t place = 0;
  for (Json& row : table.at("rows")) {
    row["place"] = ++place;
    row["eligible"] = json_at(row, "ineligible_reason").is_null();
  }
  return table;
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
  const Json jobs = visit.get("/jobs").at("jobs");
  return jobs.empty() ? Json() : jobs.front();
}

bool may_open_card(const Visit& visit, const Json& row) {
  return visit.viewer &&
         may_act_on(*visit.viewer, access::Action::Read, text_at(row, "developer_uid"));
}

}  // namespace

Json leaderboard_page(const Visit& visit) {
  const Listing listing = listing_of(visit);
  const std::string_view board = board_of(visit);
  const Price& price = visit.query("plot") == "cost" ? kCost : kThroughput;
  Json table = fetch_table(visit);
  Json& rows = table.at("rows");
  Json page{{"board", board},
            {"fit", table.at("fit")},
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
            {"matrix", heat_map(visit.get(fmt::format("/leaderboard/matrix?board={}&limit={}",
                                                      board, kModelsInMatrix)))}};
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
  const std::vector<Json> rows = listing_of(visit).select(fetch_table(visit).at("rows"));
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
