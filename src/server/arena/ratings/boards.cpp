#include "server/arena/ratings/boards.h"

#include <utility>

#include "server/store/votes/ratings.h"

namespace paddock::arena {

void Boards::reload() {
  for (const Board board : kBoards) reload(board);
}

// The snapshot is decoded outside the lock, while readers go on with the old copy.
void Boards::reload(Board board) {
  const std::scoped_lock turn(reloading_);
  Copy copy = copy_of(board);
  const auto stored = store::newer_snapshot(database_, kBoardNames.of(board), copy.version);
  if (!stored && copy.snapshot) return;
  copy.version = stored ? stored->version : 0;
  copy.snapshot = std::make_shared<Snapshot>(stored ? decode_snapshot(stored->text) : Snapshot());
  if (copy.leaderboard) {
    copy.leaderboard = std::make_shared<Leaderboard>(roster_.current(), copy.snapshot, rules_);
  }
  const std::scoped_lock lock(mutex_);
  std::swap(copies_[std::to_underlying(board)], copy);
}

Boards::Copy Boards::copy_of(Board board) {
  const std::scoped_lock lock(mutex_);
  return copies_[std::to_underlying(board)];
}

std::shared_ptr<const Snapshot> Boards::snapshot(Board board) {
  if (!copy_of(board).snapshot) reload(board);
  return copy_of(board).snapshot;
}

std::shared_ptr<const Leaderboard> Boards::leaderboard(Board board) {
  const auto roster = roster_.current();
  const auto ratings = snapshot(board);
  auto made = copy_of(board).leaderboard;
  if (made && &made->roster() == roster.get()) return made;

  made = std::make_shared<Leaderboard>(roster, ratings, rules_);
  const std::scoped_lock lock(mutex_);
  Copy& copy = copies_[std::to_underlying(board)];
  if (copy.snapshot == ratings) copy.leaderboard = made;
  return made;
}

}  // namespace paddock::arena
