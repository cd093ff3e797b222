#include <nlohmann/json.hpp>

#include <ranges>

#include "base/formats/csv_writer.h"
#include "base/strings.h"
#include "server/api/query.h"
#include "server/api/routes.h"
#include "server/arena/public_name.h"
#include "server/arena/ratings/reports.h"
#include "server/lifecycle/aliases.h"
#include "server/platform/platform.h"
#include "server/store/votes/ratings.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;
using Rows = std::vector<const arena::BoardRow*>;

constexpr int kUsualMatrixSize = 12;

// Only those who may know an owner's address can search by it.
std::string developer_asked_for(Platform& platform, const http::Call& call, const Caller& caller) {
  const std::string name = query_text(call, "developer").value_or("");
  const bool may_know = may_act_on(caller, Action::Read, name);
  return may_know ? arena::public_name(*platform.database, name) : name;
}

bool reveals_owner(const arena::BoardRow& row, const Caller& caller) {
  const std::string& owner = row.entry->record->owner.name;
  return arena::is_address(owner) && may_act_on(caller, Action::Read, owner);
}

Json fields_for(const arena::BoardRow& row, const Caller& caller) {
  Json fields = row.fields;
  if (reveals_owner(row, caller)) fields["developer_uid"] = row.entry->record->owner.name;
  return fields;
}

arena::RowFilter filter_of(Platform& platform, const http::Call& call, const Caller& caller) {
  arena::RowFilter filter{
      .developer = developer_asked_for(platform, call, caller),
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
  return filter;
}

// The rows are JSON text already, so they are joined rather than written again.
std::string joined(const Rows& rows, const Caller& caller, bool with_ids) {
  std::string text;
  for (const arena::BoardRow* row : rows) {
    if (!text.empty()) text += ',';
    if (with_ids) text.append(dump_json(row->entry->id())).append(":");
    text += reveals_owner(*row, caller) ? dump_json(fields_for(*row, caller)) : row->text;
  }
  return text;
}

http::Reply leaderboard(Platform& platform, http::Call& call, const Caller& caller) {
  const auto format = query_choice(call, "format", {"json", "table", "csv"});
  const arena::Board which = query_board(call);
  const auto board = platform.arena.leaderboard(which);
  const Rows all = board->select(filter_of(platform, call, caller));
  const Rows rows = all | std::views::drop(query_count(call, "offset").value_or(0)) |
                    std::views::take(query_count(call, "limit").value_or(std::ssize(all))) |
                    std::ranges::to<Rows>();
  const Json fit = platform.arena.fit_of(*board);

  http::Reply reply{.content_type = "application/json"};
  if (format == "csv") {
    Json table = Json::array();
    for (const arena::BoardRow* row : rows) table.push_back(fields_for(*row, caller));
    reply = http::text_reply(csv_table(arena::csv_columns(), table), "text/csv; charset=utf-8");
  } else if (format == "table") {
    reply.body = fmt::format(R"({{"board":"{}","fit":{},"total":{},"rows":[{}]}})",
                             arena::kBoardNames.of(which), dump_json(fit), all.size(),
                             joined(rows, caller, false));
  } else {
    reply.body = "{" + joined(rows, caller, true) + "}";
  }
  if (const Json& time = fit.at("fitted_at"); time.is_string()) {
    reply.headers.emplace_back("X-Paddock-Fitted-At", time.get<std::string>());
  }
  return reply;
}

http::Reply matrix(Platform& platform, http::Call& call, const Caller& caller) {
  const int size = query_count(call, "limit", arena::kMaxFeatured).value_or(kUsualMatrixSize);
  const auto board = platform.arena.leaderboard(query_board(call));
  Json body =
      arena::win_matrix(board->snapshot(), board->select(filter_of(platform, call, caller)), size);
  body["fit"] = platform.arena.fit_of(*board);
  return http::json_reply(body);
}

http::Reply compare(Platform& platform, http::Call& call, const Caller&) {
  const auto model = [&](std::string_view side) {
    const std::optional<std::string> name = query_text(call, side);
    if (!name) fail(ErrorKind::Invalid, "name two submissions: /compare?a=ID&b=ID");
    return lifecycle::resolve_model(*platform.database, *name);
  };
  const submission::Record a = model("a");
  const submission::Record b = model("b");
  if (a.id == b.id) fail(ErrorKind::Invalid, "both are {}; name two submissions", a.id);
  const auto board = platform.arena.leaderboard(query_board(call));
  Json body = arena::compare(board->snapshot(), board->row_of(a), board->row_of(b));
  body["fit"] = platform.arena.fit_of(*board);
  return http::json_reply(body);
}

http::Reply history(Platform& platform, http::Call& call, const Caller&) {
  const std::string id = lifecycle::resolve_model(*platform.database, call.parameter("id")).id;
  const arena::Board board = query_board(call);
  const auto snapshot = platform.arena.snapshot(board);
  auto points = store::rating_history(*platform.database, arena::kBoardNames.of(board), id);
  return http::json_reply({{"submission_id", id},
                           {"history", arena::describe_history(std::move(points), *snapshot, id)}});
}

// Chaiverse's client asks this for each row of its leaderboard. It gets the counts, but none of the
// conversations that it would find in `feedback`: those are personal data.
http::Reply feedback(Platform& platform, http::Call& call, const Caller&) {
  const Json card =
      platform.arena.full_card(lifecycle::resolve_model(*platform.database, call.parameter("id")));
  Json body{{"feedback", Json::object()}};
  for (const char* name : {"submission_id", "thumbs_up", "thumbs_down"}) body[name] = card.at(name);
  return http::json_reply(body);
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
       "Feedback", feedback},
  });
  return routes;
}

}  // namespace paddock::api
