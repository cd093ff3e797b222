#include "server/arena/battles/lineup.h"

#include <algorithm>

#include "base/log.h"

namespace paddock::arena {
namespace {

using submission::Record;

constexpr int kMaxSkipsInARow = 5;

bool is_warm(const RosterEntry* entry, const Roster& roster, const std::set<std::string>& running) {
  return entry != nullptr && entry->is_entrant &&
         std::ranges::all_of(roster.workers_of(*entry),
                             [&](const Record* model) { return running.contains(model->id); });
}

}  // namespace

Lineup::Ids Lineup::running() const {
  Ids ids;
  for (store::Instance& instance : gateway_.instances()) {
    ids.insert(std::move(instance.submission_id));
  }
  return ids;
}

Entrants Lineup::outsiders(const Field& field) const {
  Entrants others = field.entrants();
  std::erase_if(others, [&](const RosterEntry* entry) {
    return std::ranges::contains(members_, entry->id()) || benched_.contains(entry->id());
  });
  return others;
}

void Lineup::keep_warm_members(const Field& field, const Ids& warm) {
  const Roster& roster = field.roster();
  std::erase_if(benched_, [&](const auto& entry) { return entry.second <= clock_.now(); });
  std::erase_if(members_, [&](const std::string& id) {
    return benched_.contains(id) || !is_warm(roster.find(id), roster, warm);
  });
  const size_t vacancies = options_.warm_models - members_.size();
  if (vacancies == 0) return;
  Entrants ready = outsiders(field);
  std::erase_if(ready, [&](const RosterEntry* entry) { return !is_warm(entry, roster, warm); });
  for (const RosterEntry* entry : field.draw_by_need(ready, vacancies, random_)) {
    members_.push_back(entry->id());
  }
}

Entrants Lineup::members(const Field& field) {
  const Ids warm = running();
  const std::scoped_lock lock(mutex_);
  keep_warm_members(field, warm);
  Entrants found;
  for (const std::string& id : members_) found.push_back(field.roster().find(id));
  return found;
}

void Lineup::note_battle(const Field& field, const Entrants& failed) {
  const Ids warm = running();
  const std::scoped_lock lock(mutex_);
  last_battle_ = clock_.now();
  for (const RosterEntry* entry : failed) {
    benched_[entry->id()] = after(*last_battle_, options_.rotation_interval);
  }
  keep_warm_members(field, warm);
  has_outsiders_ = members_.size() + benched_.size() < field.entrants().size();
}

void Lineup::note_close(const std::string& model, bool is_skipped) {
  const std::scoped_lock lock(mutex_);
  if (is_skipped && ++skips_[model] < kMaxSkipsInARow) return;
  skips_.erase(model);
  if (is_skipped) benched_[model] = after(clock_.now(), options_.rotation_interval);
}

bool Lineup::is_due() {
  const std::scoped_lock lock(mutex_);
  const Time now = clock_.now();
  if (!has_outsiders_ || now - *last_battle_ > options_.rotation_interval) return false;
  const bool has_vacancy = may_grow_ && std::ssize(members_) < options_.warm_models;
  return has_vacancy || now - last_turn_ >= options_.rotation_interval;
}

void Lineup::rotate(const Field& field, const std::stop_token& stop) {
  const Roster& roster = field.roster();
  std::unique_lock lock(mutex_);
  const Entrants waiting = outsiders(field);
  has_outsiders_ = !waiting.empty();
  if (waiting.empty()) return;
  const RosterEntry* next = field.draw_by_need(waiting, 1, random_).front();
  lock.unlock();

  const Ids before = running();
  try {
    for (const Record* model : roster.workers_of(*next)) {
      if (!before.contains(model->id)) gateway_.warm(*model, stop);
    }
  } catch (const Error& error) {
    if (!stop.stop_requested())
      log::warning("{} cannot join battles: {}", next->id(), error.what());
  }
  const Ids now = running();

  lock.lock();
  const bool has_started = is_warm(next, roster, now);
  may_grow_ = has_started && std::ranges::includes(now, before);
  last_turn_ = clock_.now();
  if (!has_started || std::ranges::contains(members_, next->id())) return;
  members_.push_back(next->id());
  if (std::ssize(members_) > options_.warm_models) members_.pop_front();
}

}  // namespace paddock::arena
