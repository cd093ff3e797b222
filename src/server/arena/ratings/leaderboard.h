#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/arena/ratings/roster.h"
#include "server/arena/ratings/snapshot.h"

namespace paddock::arena {

struct BoardRow {
  const RosterEntry* entry = nullptr;
  std::optional<int> model;  // its number in the snapshot, once it has a vote
  Json fields;
  std::string text;  // `fields` as JSON, since writing thousands of rows takes long
};

// Empty members let every row through.
struct RowFilter {
  std::vector<submission::Status> statuses;
  std::string developer;  // by the name that the board shows
  std::string type;
  std::string hardware;  // part of its name, in any case
  std::string search;    // part of the id, name or repo, in any case
  std::optional<bool> is_eligible;
  int64_t min_battles = 0;
  bool is_best_of_repo = false;  // among the rows that pass the rest
};

// A row for each submission that has a rating or has been deployed. It never changes.
class Leaderboard {
 public:
  Leaderboard(std::shared_ptr<const Roster> roster, std::shared_ptr<const Snapshot> snapshot,
              const EligibilityRules& rules);

  const Roster& roster() const { return *roster_; }
  const Snapshot& snapshot() const { return *snapshot_; }

  // Group by group, best first; then those without a vote, newest first.
  std::vector<const BoardRow*> select(const RowFilter& filter) const;

  // Throws Invalid for a submission that is not on the board.
  const BoardRow& row_of(const submission::Record& record) const;

 private:
  std::shared_ptr<const Roster> roster_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<BoardRow> rows_;
};

}  // namespace paddock::arena
