#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/arena/ratings/leaderboard.h"
#include "server/platform/services/services.h"

// The leaderboards, and what else is told of ratings.
namespace paddock::platform {

// Some rows of a board, as one caller may see them: an owner who is an email address has a
// pseudonym, except to that owner and to admins.
struct BoardView {
  Json fields_of(const arena::BoardRow& row) const;
  std::string text_of(const arena::BoardRow& row) const;  // the same, as JSON text

  Json fit() const;
  Json win_matrix(int size) const;

  Platform& platform;
  Caller caller;
  std::shared_ptr<const arena::Leaderboard> board;
  std::vector<const arena::BoardRow*> rows;
};

// Open to any caller where the leaderboard is public. `filter.developer` may be an address that the
// caller may see.
BoardView view_board(Platform& platform, const Caller& caller, arena::Board board,
                     arena::RowFilter filter);

// Each is an id or an alias. Throws Invalid unless they are two submissions that are on the board.
Json compare_ratings(Platform& platform, const Caller& caller, arena::Board board,
                     std::string_view a, std::string_view b);

Json rating_history(Platform& platform, const Caller& caller, arena::Board board,
                    std::string_view name);

// Chaiverse's client asks this for each row of its leaderboard. It gets the counts, but none of the
// conversations that it would find in `feedback`: those are personal data.
Json count_feedback(Platform& platform, const Caller& caller, std::string_view name);

}  // namespace paddock::platform
