#include "server/arena/battles/ballot_box.h"

namespace paddock::arena {

bool BallotBox::cast(std::string battle_id, store::Winner winner) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Batch> batch = filling_;
  const size_t place = batch->ballots.size();
  batch->ballots.push_back({std::move(battle_id), winner});
  committed_.wait(lock, [&] { return batch->is_done || !is_committing_; });

  // The first thread of a batch to get here commits the whole batch.
  if (!batch->is_done) {
    filling_ = std::make_shared<Batch>();
    is_committing_ = true;
    lock.unlock();
    commit(*batch);
    lock.lock();
    is_committing_ = false;
    batch->is_done = true;
    committed_.notify_all();
  }
  if (batch->failure) std::rethrow_exception(batch->failure);
  return batch->ballots[place].was_taken;
}

void BallotBox::commit(Batch& batch) {
  try {
    database_.transact_in_parallel([&](store::Sql& sql) {
      int64_t number = store::take_vote_numbers(sql, std::ssize(batch.ballots));
      for (Ballot& ballot : batch.ballots) {
        ballot.was_taken =
            store::record_vote(sql, ballot.battle_id, ballot.winner, number++, clock_.now());
      }
    });
  } catch (...) {
    batch.failure = std::current_exception();
  }
}

}  // namespace paddock::arena
