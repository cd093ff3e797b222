#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/submission/record.h"
#include "server/arena/options.h"
#include "server/lifecycle/gate.h"
#include "server/store/stamps.h"

namespace paddock::arena {

struct RosterEntry {
  std::shared_ptr<const submission::Record> record;
  std::shared_ptr<const Json> public_fields;  // of its card
  std::optional<std::string> broken_rule;
  bool is_entrant = false;  // it is eligible and may have traffic, so it may be drawn for a battle

  const std::string& id() const { return record->id; }
};

// All submissions as they were at one moment.
struct Roster {
  std::vector<store::Stamp> stamps;
  std::vector<RosterEntry> entries;  // one for each stamp, in order of id

  const RosterEntry* find(std::string_view id) const;
  std::vector<const RosterEntry*> entrants() const;

  // The submissions whose workers may be asked when the entrant is.
  std::vector<const submission::Record*> workers_of(const RosterEntry& entrant) const;
};

// Parsing thousands of records for each battle or leaderboard would take too long, so this reads
// only those that have changed. Any thread may call.
class RosterCache {
 public:
  RosterCache(store::Database& database, lifecycle::Gate gate, EligibilityRules rules)
      : database_(database), gate_(std::move(gate)), rules_(rules) {}

  // Never out of date. It is the same object for as long as nothing changes.
  std::shared_ptr<const Roster> current();

  // A name never changes, so this asks the database only about a submission that is new to it.
  std::string display_name(std::string_view id);

 private:
  RosterEntry entry_for(const store::Stamp& stamp) const;

  store::Database& database_;
  const lifecycle::Gate gate_;
  const EligibilityRules rules_;
  std::mutex mutex_;
  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
};

}  // namespace paddock::arena
