#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>

#include "server/arena/ratings/leaderboard.h"
#include "server/arena/ratings/roster.h"
#include "server/arena/ratings/snapshot.h"

namespace paddock::arena {

// This server's copy of the stored snapshots, and the leaderboards made from them. Any thread may
// call, and only the very first call waits for a snapshot to be read.
class Boards {
 public:
  Boards(store::Database& database, RosterCache& roster, EligibilityRules rules)
      : database_(database), roster_(roster), rules_(rules) {}

  // Takes up what a fit on any server has stored since.
  void reload();

  std::shared_ptr<const Snapshot> snapshot(Board board);

  // Its ratings are those of the last reload, and its submissions those of this moment.
  std::shared_ptr<const Leaderboard> leaderboard(Board board);

 private:
  struct Copy {
    int64_t version = 0;
    std::shared_ptr<const Snapshot> snapshot;
    std::shared_ptr<const Leaderboard> leaderboard;  // null until somebody asks
  };

  Copy copy_of(Board board);
  void reload(Board board);

  store::Database& database_;
  RosterCache& roster_;
  const EligibilityRules rules_;

  std::mutex reloading_;
  std::mutex mutex_;
  std::array<Copy, kBoards.size()> copies_;
};

}  // namespace paddock::arena
