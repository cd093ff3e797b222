#pragma once

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/store/votes/battles.h"

namespace paddock::arena {

// Makes votes durable. Those that arrive while the disk is flushed for some others share the next
// flush, so a lone vote waits for nothing and thousands a second need few. Any thread may call.
class BallotBox {
 public:
  BallotBox(store::Database& database, const Clock& clock) : database_(database), clock_(clock) {}

  // Returns once the vote is on disk. False, with nothing changed, if the battle was closed.
  bool cast(std::string battle_id, store::Winner winner);

 private:
  struct Ballot {
    std::string battle_id;
    store::Winner winner;
    bool was_taken = false;
  };

  struct Batch {
    std::vector<Ballot> ballots;
    bool is_done = false;
    std::exception_ptr failure;
  };

  void commit(Batch& batch);

  store::Database& database_;
  const Clock& clock_;

  std::mutex mutex_;
  std::condition_variable committed_;
  std::shared_ptr<Batch> filling_ = std::make_shared<Batch>();
  bool is_committing_ = false;
};

}  // namespace paddock::arena
