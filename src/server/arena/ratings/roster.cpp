#include "server/arena/ratings/roster.h"

#include <algorithm>

#include "server/arena/eligibility.h"
#include "server/arena/public_name.h"
#include "server/arena/ratings/card_fields.h"
#include "server/lifecycle/submissions.h"

namespace paddock::arena {

const RosterEntry* Roster::find(std::string_view id) const {
  const auto found = std::ranges::lower_bound(entries, id, {}, &RosterEntry::id);
  return found != entries.end() && found->id() == id ? &*found : nullptr;
}

std::vector<const RosterEntry*> Roster::entrants() const {
  std::vector<const RosterEntry*> found;
  for (const RosterEntry& entry : entries) {
    if (entry.is_entrant) found.push_back(&entry);
  }
  return found;
}

std::vector<const submission::Record*> Roster::workers_of(const RosterEntry& entrant) const {
  if (entrant.record->spec.kind != submission::Kind::Blend) return {entrant.record.get()};
  std::vector<const submission::Record*> models;
  for (const submission::BlendMember& member : entrant.record->spec.members) {
    const RosterEntry* entry = find(member.submission_id);
    if (entry != nullptr && entry->is_entrant) models.push_back(entry->record.get());
  }
  return models;
}

std::shared_ptr<const Roster> RosterCache::current() {
  std::vector<store::Stamp> stamps = store::list_stamps(database_);
  const std::scoped_lock lock(mutex_);
  if (stamps == roster_->stamps) return roster_;
  auto roster = std::make_shared<Roster>(std::move(stamps));
  for (const store::Stamp& stamp : roster->stamps) roster->entries.push_back(entry_for(stamp));
  return roster_ = std::move(roster);
}

std::string RosterCache::display_name(std::string_view id) {
  std::unique_lock lock(mutex_);
  if (const RosterEntry* entry = roster_->find(id)) return entry->record->display_name();
  lock.unlock();
  return lifecycle::get_submission(database_, id).display_name();
}

RosterEntry RosterCache::entry_for(const store::Stamp& stamp) const {
  RosterEntry entry;
  const RosterEntry* known = roster_->find(stamp.submission_id);
  if (known != nullptr && roster_->stamps[known - roster_->entries.data()] == stamp) {
    entry = *known;
  } else {
    entry.record = std::make_shared<submission::Record>(
        lifecycle::get_submission(database_, stamp.submission_id));
    Json fields = public_fields_of(*entry.record);
    fields["developer_uid"] = public_name(database_, entry.record->owner.name);
    entry.public_fields = std::make_shared<Json>(std::move(fields));
    entry.broken_rule = broken_rule(database_, rules_, *entry.record);
  }
  // Each time, since a blend's place at the gate changes with its members.
  entry.is_entrant = may_serve(entry.record->status) && !entry.broken_rule &&
                     gate_.admits(database_, *entry.record);
  return entry;
}

}  // namespace paddock::arena
