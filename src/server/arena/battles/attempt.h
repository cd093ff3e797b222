#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "server/arena/battles/field.h"

namespace paddock::arena {

// What came of asking one entrant for a side of a battle.
struct Attempt {
  enum class Result {
    Replied,
    Failed,
    TimedOut,
    Cancelled,  // the voter left before either side had replied
    Abandoned,  // or after the other had, but before this one was late
  };

  const RosterEntry* entrant = nullptr;
  Result result = Result::Replied;
  std::string reply;
  const RosterEntry* member = nullptr;  // of a blend: the one that replied
  Seconds took{0};
  std::optional<Error> error;  // if it failed or timed out
  bool is_excused = false;     // the cause lay with Paddock, or with other people's requests
  bool was_down = false;       // when it was asked: see Outages
};

// Asks one or two entrants at once, and gives an attempt for each. `waiting` is the side that has
// answered already, or null.
using AskSides = std::function<std::vector<Attempt>(const Entrants&, const Attempt* waiting)>;

}  // namespace paddock::arena
