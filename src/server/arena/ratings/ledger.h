#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "domain/stats/votes.h"
#include "server/arena/ratings/snapshot.h"
#include "server/store/votes/battles.h"

namespace paddock::arena {

// The votes that count on one board, ready for a fit.
struct CountedVotes {
  std::vector<std::string> model_ids;  // sorted; a vote names a model by its place here
  std::vector<BattleCounts> counts;    // for each model
  std::vector<stats::Vote> votes;
  int64_t voters = 0;
  std::vector<std::string> judges;
};

// Every ranked vote, in 24 bytes each, so that a fit reads from the database only what is new. A
// stored vote never changes but by `demote`, which is why this may be kept for good. For one thread
// at a time.
class Ledger {
 public:
  // Reads the votes up to this number, and perhaps some beyond.
  void catch_up(store::Sql& sql, int64_t last_vote);

  // Takes one battle that has a winner.
  void add(const store::BattleRow& battle);

  // Does to the votes that it has read what store::demote did to those in the database.
  void demote(std::span<const std::string> voter_ids);

  // The number of the last vote that it has read.
  int64_t last_vote() const { return last_vote_; }

  CountedVotes count(Board board, std::span<const std::string> voided_voter_ids) const;

 private:
  struct Entry {
    int a;
    int b;
    int voter;
    float length_gap;
    store::Winner winner;
    bool is_forfeit;
    bool is_stand_in;
  };
  using Numbers = std::unordered_map<std::string, int>;

  std::vector<bool> marked(std::span<const std::string> voter_ids) const;  // by voter's number

  int64_t last_vote_ = 0;
  Numbers models_;
  Numbers voters_;
  std::set<std::string> judges_;
  std::vector<Entry> by_people_;
  std::vector<Entry> by_judges_;
};

}  // namespace paddock::arena
