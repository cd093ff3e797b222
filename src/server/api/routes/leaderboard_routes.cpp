#include <nlohmann/json.hpp>

#include <ranges>

#include "base/formats/csv_writer.h"
#include "base/strings.h"
#include "server/api/query.h"
#include "server/api/routes.h"
#include "server/arena/ratings/reports.h"
#include "server/platform/services/boards.h"

namespace paddock::api {
namespace {

using platform::BoardView;

constexpr int kDefaultMatrixSize = 12;

BoardView board_asked_for(Platform& platform, const http::Call& call, const Caller& caller) {
  const arena::Board board = query_board(call);
  arena::RowFilter filter{
      .developer = query_text(call, "developer").value_or(""),
      .type = query_choice(call, "type", {"basic", "endpoint", "blend"}).value_or(""),
      .hardware = query_text(call, "hardware").value_or(""),
      .search = query_text(call, "search").value_or(""),
      .is_eligible = query_flag(call, "eligible"),
      .min_battles = query_count(call, "min_battles").value_or(0),
      .is_best_of_repo = query_choice(call, "group", {"repo"}).has_value()};
  if (const auto names = query_text(call, "status")) {
    for (const std::string_view name : split(*names, ',')) {
      const auto status = submission::parse_status(trim(name));
      if (!status)
        fail(ErrorKind::Invalid, "'{}' is not a status, such as deployed", excerpt(name));
      filter.statuses.push_back(*status);
    }
  }
  return view_board(platform, caller, board, std::move(filter));
}

// The rows are JSON text already, so they are joined rather than written again.
std::string joined(const BoardView& view, bool with_ids) {
  std::string text;
  for (const arena::BoardRow* row : view.rows) {
    if (!text.empty()) text += ',';
    if (with_ids) text.append(dump_json(row->entry->id())).append(":");
    text += view.text_of(*row);
  }
  return text;
}

http::Reply leaderboard(Platform& platform, http::Call& call, const Caller& caller) {
  const auto format = query_choice(call, "format", {"json", "table", "csv"});
  BoardView view = board_asked_for(platform, call, caller);
  const int64_t total = std::ssize(view.rows);
  view.rows = view.rows | std::views::drop(query_count(call, "offset").value_or(0)) |
              std::views::take(query_count(call, "limit").value_or(total)) |
              std::ranges::to<std::vector>();
  const Json fit = view.fit();

  http::Reply reply{.content_type = "application/json"};
  if (format == "csv") {
    Json table = Json::array();
    for (const arena::BoardRow* row : view.rows) table.push_back(view.fields_of(*row));
    reply = http::text_reply(csv_table(arena::csv_columns(), table), "text/csv; charset=utf-8");
  } else if (format == "table") {
    reply.body = fmt::format(R"({{"board":"{}","fit":{},"total":{},"rows":[{}]}})",
                             arena::kBoardNames.of(query_board(call)), dump_json(fit), total,
                             joined(view, false));
  } else {
    reply.body = "{" + joined(view, true) + "}";
  }
  if (const Json& time = fit.at("fitted_at"); time.is_string()) {
    reply.headers.emplace_back("X-Paddock-Fitted-At", time.get<std::string>());
  }
  return reply;
}

http::Reply matrix(Platform& platform, http::Call& call, const Caller& caller) {
  const int size = query_count(call, "limit", arena::kMaxFeatured).value_or(kDefaultMatrixSize);
  return http::json_reply(board_asked_for(platform, call, caller).win_matrix(size));
}

http::Reply compare(Platform& platform, http::Call& call, const Caller& caller) {
  const std::optional<std::string> a = query_text(call, "a");
  const std::optional<std::string> b = query_text(call, "b");
  if (!a || !b) fail(ErrorKind::Invalid, "name two submissions: /compare?a=ID&b=ID");
  return http::json_reply(compare_ratings(platform, caller, query_board(call), *a, *b));
}

http::Reply history(Platform& platform, http::Call& call, const Caller& caller) {
  return http::json_reply(
      rating_history(platform, caller, query_board(call), call.parameter("id")));
}

}  // namespace

std::vector<Route> leaderboard_routes() {
  std::vector<Route> routes{
      {"GET", "/leaderboard", Action::Read,
       "Ratings, best first; ?format=table adds the fit's age, and ?format=csv suits a spreadsheet",
       "", "Leaderboard", leaderboard},
      {"GET", "/leaderboard/matrix", Action::Read, "How the best have fared against each other", "",
       "WinMatrix", matrix},
  };
  for (Route& route : routes) route.shows_leaderboard = true;
  routes.append_range(std::vector<Route>{
      {"GET", "/compare", Action::Read, "The chance that ?a=ID is preferred to ?b=ID", "",
       "Comparison", compare},
      {"GET", "/models/{id}/ratings", Action::Read, "A rating over time", "", "RatingHistory",
       history},
      {"GET", "/feedback/{id}", Action::Read, "Counts of votes, for Chaiverse's client", "",
       "Feedback", json_from(platform::count_feedback)},
  });
  return routes;
}

}  // namespace paddock::api
