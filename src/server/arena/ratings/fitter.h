#pragma once

#include <mutex>

#include "server/arena/options.h"
#include "server/arena/ratings/boards.h"
#include "server/arena/ratings/ledger.h"

namespace paddock::arena {

// The leader's job: fits both boards and stores them, with a point of history for each model whose
// battles have grown by a twentieth. Any thread may call.
class Fitter {
 public:
  Fitter(store::Database& database, const Clock& clock, const Options& options, RosterCache& roster,
         Boards& boards)
      : database_(database), clock_(clock), options_(options), roster_(roster), boards_(boards) {}

  // Whether votes have come, or anything that `heed_voids` looks for, since the boards' fit.
  bool is_behind();

  // The boards show the result once this returns.
  void fit();

  // Fits if a voter was voided, was restored or has submitted since the last fit, or the settings
  // differ. Whatever acts on the ratings calls this first.
  void heed_voids();

 private:
  bool is_outdated(Board board);

  store::Database& database_;
  const Clock& clock_;
  const Options& options_;
  RosterCache& roster_;
  Boards& boards_;

  std::mutex mutex_;
  Ledger ledger_;
};

}  // namespace paddock::arena
