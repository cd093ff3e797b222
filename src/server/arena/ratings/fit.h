#pragma once

#include "server/arena/options.h"
#include "server/arena/ratings/ledger.h"
#include "server/arena/ratings/roster.h"
#include "server/arena/ratings/snapshot.h"

namespace paddock::arena {

// Rates one board. The anchor is the first of these that has a vote: the operator's choice, the
// permanent anchor of the fit `before`, that fit's temporary anchor, and the oldest submission. The
// fields that say when and on what the fit was made are left unset.
Snapshot fit_board(CountedVotes counted, const Roster& roster, const Options& options,
                   const Snapshot& before);

}  // namespace paddock::arena
