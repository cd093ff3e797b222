#pragma once

#include <optional>
#include <vector>

#include "arena/attempt.h"
#include "arena/battle_request.h"
#include "gateway/gateway.h"

namespace paddock::arena {

// How long a side may take: `timeout`, or twice its opponent's time if that is more, so that a slow
// or busy machine fails nobody. Never more than three timeouts.
Seconds time_allowed(Seconds timeout, std::optional<Seconds> pace);

// Whether other people's requests may be why the entrant ran out of time. Only a model that Paddock
// runs shares the machine with them, and a prompt reply by another such shows that there was room.
bool is_crowded_out(const Roster& roster, const RosterEntry& entrant, const Attempt* opponent,
                    Seconds timeout, int64_t requests_under_way);

// The AskSides of a server. A side's time counts from when its worker runs.
struct GatewaySides {
  gateway::Gateway& gateway;
  const Roster& roster;
  const BattleRequest& request;
  Seconds timeout;

  std::vector<Attempt> operator()(const Entrants& entrants, const Attempt* waiting) const;
};

}  // namespace paddock::arena
