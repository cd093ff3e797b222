#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "server/arena/battles/field.h"
#include "server/arena/options.h"
#include "server/gateway/gateway.h"

namespace paddock::arena {

// The few entrants that battles are drawn from, all with a worker running, so that no voter waits
// for one to start. While battles are asked for, the others take turns to join. Each server has its
// own. Any thread may call.
class Lineup {
 public:
  Lineup(gateway::Gateway& gateway, const Clock& clock, const Options& options)
      : gateway_(gateway), clock_(clock), options_(options) {}

  // For a battle. There may be fewer than two, as after a quiet spell.
  Entrants members(const Field& field);

  // Call after each battle. An entrant that failed in it sits out for a turn, since a voter waits
  // longer for a side that has to be replaced.
  void note_battle(const Field& field, const Entrants& failed);

  // For each side of a battle that was closed. One whose battles keep being skipped sits out too:
  // it never gets its votes, and so would be drawn for ever.
  void note_close(const std::string& model, bool is_skipped);

  // Whether a battle has been asked for lately, and there is a place to fill or a turn is over.
  bool is_due();

  // Starts the worker of one entrant that needs votes, and then lets it in, in place of the longest
  // serving member if the lineup is full.
  void rotate(const Field& field, const std::stop_token& stop);

 private:
  using Ids = std::set<std::string>;

  Ids running() const;

  // Both need the mutex.
  Entrants outsiders(const Field& field) const;
  void keep_warm_members(const Field& field, const Ids& warm);

  gateway::Gateway& gateway_;
  const Clock& clock_;
  const Options& options_;

  std::mutex mutex_;
  std::deque<std::string> members_;      // longest serving first
  std::map<std::string, Time> benched_;  // until when
  std::map<std::string, int> skips_;     // in a row
  Random random_{std::random_device()()};
  bool has_outsiders_ = false;
  bool may_grow_ = true;  // until a start fails, or pushes another member out of memory
  std::optional<Time> last_battle_;
  Time last_turn_ = clock_.now();
};

}  // namespace paddock::arena
