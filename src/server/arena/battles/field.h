#pragma once

#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "domain/stats/matchmaking.h"
#include "domain/stats/retirement.h"
#include "server/arena/ratings/roster.h"
#include "server/arena/ratings/snapshot.h"
#include "server/store/votes/verdicts.h"

namespace paddock::arena {

using Entrants = std::vector<const RosterEntry*>;
using Random = std::mt19937_64;

// The entrants of one moment, with what is known of them: what matchmaking, retirement and the
// choice of a champion all look at.
class Field {
 public:
  Field(std::shared_ptr<const Roster> roster, std::shared_ptr<const Snapshot> snapshot,
        store::Verdicts verdicts, int keep_top);

  const Roster& roster() const { return *roster_; }
  const Snapshot& snapshot() const { return *snapshot_; }
  const store::Verdicts& verdicts() const { return verdicts_; }
  int keep_top() const { return rule_.keep_top; }

  // Group by group, best first; then those with stand-ins, and those without a vote.
  const Entrants& entrants() const { return entrants_; }

  // The ids of the top K, in a form that is the same for the same K models.
  const std::string& top_models() const { return top_models_; }

  // The verdict that keeps it, if one was reached while the top K and the voided voters were those
  // of now.
  const store::Verdict* keeping_verdict(const RosterEntry& entrant) const;

  // The retirement test, made now. Nothing for an entrant without a vote, and undecided for one
  // whose rating has stand-ins.
  std::optional<stats::Standing> test(const RosterEntry& entrant) const;

  // Whether it may have gone down before it had enough battles for a verdict. It might never get
  // them, so no verdict or title waits for it.
  bool may_be_stuck(int model) const;

  // Whether the votes that count now still put a retired model outside the top K.
  bool upholds(std::string_view id, const store::Verdict& retirement) const;

  // Up to `count` of `among`, drawn with a chance in proportion to their need for votes.
  Entrants draw_by_need(const Entrants& among, size_t count, Random& random) const;

  // Two of `among`, which must hold two. With `keep`, which it must hold too, one is that.
  Entrants draw_pair(const Entrants& among, Random& random,
                     const RosterEntry* keep = nullptr) const;

 private:
  stats::Entrant for_matchmaking(const RosterEntry& entrant) const;

  std::shared_ptr<const Roster> roster_;
  std::shared_ptr<const Snapshot> snapshot_;
  store::Verdicts verdicts_;
  stats::RetirementRule rule_;
  Entrants entrants_;
  std::vector<int> rated_;  // the snapshot's numbers of the entrants that count as rivals
  std::string top_models_;
};

}  // namespace paddock::arena
