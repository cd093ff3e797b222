#include "server/platform/services/boards.h"

#include <nlohmann/json.hpp>

#include "server/arena/public_name.h"
#include "server/arena/ratings/reports.h"
#include "server/lifecycle/aliases.h"
#include "server/platform/platform.h"
#include "server/store/votes/ratings.h"

namespace paddock::platform {
namespace {

bool reveals_owner(const arena::BoardRow& row, const Caller& caller) {
  const std::string& owner = row.entry->record->owner.name;
  return arena::is_address(owner) && may_act_on(caller, Action::Read, owner);
}

}  // namespace

Json BoardView::fields_of(const arena::BoardRow& row) const {
  Json fields = row.fields;
  if (reveals_owner(row, caller)) fields["developer_uid"] = row.entry->record->owner.name;
  return fields;
}

std::string BoardView::text_of(const arena::BoardRow& row) const {
  return reveals_owner(row, caller) ? dump_json(fields_of(row)) : row.text;
}

Json BoardView::fit() const { return platform.arena.fit_of(*board); }

Json BoardView::win_matrix(int size) const {
  Json matrix = arena::win_matrix(board->snapshot(), rows, size);
  matrix["fit"] = fit();
  return matrix;
}

BoardView view_board(Platform& platform, const Caller& caller, arena::Board board,
                     arena::RowFilter filter) {
  if (!platform.settings.arena.public_leaderboard) require_role(caller, Action::Read);
  if (may_act_on(caller, Action::Read, filter.developer)) {
    filter.developer = arena::public_name(*platform.database, filter.developer);
  }
  const auto whole = platform.arena.leaderboard(board);
  return {platform, caller, whole, whole->select(filter)};
}

Json compare_ratings(Platform& platform, const Caller& caller, arena::Board board,
                     std::string_view a, std::string_view b) {
  require_role(caller, Action::Read);
  const submission::Record first = lifecycle::resolve_model(*platform.database, a);
  const submission::Record second = lifecycle::resolve_model(*platform.database, b);
  if (first.id == second.id) {
    fail(ErrorKind::Invalid, "both are {}; name two submissions", first.id);
  }
  const auto rated = platform.arena.leaderboard(board);
  Json comparison = arena::compare(rated->snapshot(), rated->row_of(first), rated->row_of(second));
  comparison["fit"] = platform.arena.fit_of(*rated);
  return comparison;
}

Json rating_history(Platform& platform, const Caller& caller, arena::Board board,
                    std::string_view name) {
  require_role(caller, Action::Read);
  const std::string id = lifecycle::resolve_model(*platform.database, name).id;
  const auto snapshot = platform.arena.snapshot(board);
  auto points = store::rating_history(*platform.database, arena::kBoardNames.of(board), id);
  return {{"submission_id", id},
          {"history", arena::describe_history(std::move(points), *snapshot, id)}};
}

Json count_feedback(Platform& platform, const Caller& caller, std::string_view name) {
  require_role(caller, Action::Read);
  const Json card = platform.arena.full_card(lifecycle::resolve_model(*platform.database, name));
  Json body{{"feedback", Json::object()}};
  for (const char* field : {"submission_id", "thumbs_up", "thumbs_down"}) {
    body[field] = card.at(field);
  }
  return body;
}

}  // namespace paddock::platform
