#include "arena/champion.h"

#include <algorithm>

#include "lifecycle/aliases.h"
#include "store/submissions.h"

namespace paddock::arena {
namespace {

using lifecycle::kChampionAlias;

// The stress check's mean, and for a blend that of its slowest member. Nothing if not measured.
std::optional<Seconds> latency_of(const submission::Record& record, const Roster& roster) {
  if (record.spec.kind != submission::Kind::Blend) {
    const Json& stress = record.outcome.stress;
    if (!stress.is_object() || !stress.value("mean", Json()).is_number()) return std::nullopt;
    return Seconds(stress["mean"].get<double>());
  }
  Seconds slowest{0};
  for (const submission::BlendMember& member : record.spec.members) {
    const RosterEntry* entry = roster.find(member.submission_id);
    if (entry == nullptr || !entry->is_entrant) continue;
    const std::optional<Seconds> latency = latency_of(*entry->record, roster);
    if (!latency) return std::nullopt;
    slowest = std::max(slowest, *latency);
  }
  return slowest;
}

bool qualifies(const RosterEntry* entry, const Roster& roster,
               std::optional<Seconds> most_latency) {
  if (entry == nullptr || !entry->is_entrant) return false;
  if (!most_latency) return true;
  const std::optional<Seconds> latency = latency_of(*entry->record, roster);
  return latency && *latency <= *most_latency;
}

int64_t impartial_votes(const Snapshot& snapshot, int model) {
  const BattleCounts& counts = snapshot.models[model].counts;
  return counts.stand_ins > 0 ? 0 : snapshot.ratings[model].battles - counts.forfeits;
}

// A clean sweep has a wide interval too, and leaves no doubt.
bool is_proven(const Field& field, int model, double margin = kChampionMargin) {
  const Snapshot& snapshot = field.snapshot();
  if (impartial_votes(snapshot, model) < kChampionBattles) return false;
  const stats::Estimate points = snapshot.points(model);
  if (points.hi95() - points.value <= margin) return true;
  return std::ranges::all_of(field.entrants(), [&](const RosterEntry* entrant) {
    const std::optional<int> other = snapshot.number_of(entrant->id());
    if (!other || other == model) return true;
    const std::optional<stats::Estimate> lead = snapshot.ratings.lead(model, *other);
    return lead && lead->lo95() > 0;
  });
}

store::Appointment appoint_as_best(const Snapshot& snapshot, int model) {
  const stats::Estimate points = snapshot.points(model);
  return {snapshot.models[model].id,
          fmt::format("the best that qualifies, at {:.0f} (95%: {:.0f} to {:.0f}) after {} battles",
                      points.value, points.lo95(), points.hi95(), snapshot.ratings[model].battles),
          snapshot.voided};
}

// The best of those that qualify and are proven. The holder has twice the margin, so that a void
// that has nothing to do with it does not leave apps without a champion.
std::optional<store::Appointment> choose_afresh(const Field& field, std::string_view holder,
                                                std::optional<Seconds> most_latency) {
  for (const RosterEntry* entrant : field.entrants()) {
    const std::optional<int> model = field.snapshot().number_of(entrant->id());
    if (model && qualifies(entrant, field.roster(), most_latency) &&
        is_proven(field, *model, kChampionMargin * (entrant->id() == holder ? 2 : 1))) {
      return appoint_as_best(field.snapshot(), *model);
    }
  }
  return std::nullopt;
}

bool has_lost_its_votes(const std::optional<store::Appointment>& appointment,
                        const Snapshot& snapshot) {
  if (!appointment || !appointment->voided) return false;
  const std::optional<int> model = snapshot.number_of(appointment->submission_id);
  return appointment->voided != snapshot.voided || !model ||
         impartial_votes(snapshot, *model) < kChampionBattles;
}

// No rollback is to lead back to it.
void depose(store::Sql& sql, const std::string& holder, bool has_successor, Time now) {
  store::append_log(sql, holder,
                    {now, submission::Level::Warning,
                     "alias champion taken away by arena: the votes that count now do not make it "
                     "the champion"});
  if (has_successor) return store::pop_alias_target(sql, kChampionAlias);
  store::delete_alias(sql, kChampionAlias);
  store::delete_appointment(sql, kChampionAlias);
}

Champion::Title title_in(store::Sql& sql) {
  const auto targets = store::alias_targets(sql, kChampionAlias, 1);
  if (targets.empty()) {
    return {.reason =
                fmt::format("the best model that qualifies needs {} battles with voters who have "
                            "submitted none, and a rating that is known to within {} points",
                            kChampionBattles, kChampionMargin)};
  }
  const store::AliasTarget& target = targets.front();
  const auto appointed = store::find_appointment(sql, kChampionAlias);
  if (appointed && appointed->submission_id == target.submission_id) {
    return {target.submission_id, false, appointed->reason};
  }
  return {target.submission_id, true, "pinned by an admin"};
}

}  // namespace

std::optional<store::Appointment> choose_champion(const Field& field, std::string_view holder,
                                                  std::optional<Seconds> most_latency) {
  const Snapshot& snapshot = field.snapshot();
  const bool holder_qualifies =
      qualifies(field.roster().find(holder), field.roster(), most_latency);
  const std::optional<int> defender = holder_qualifies ? snapshot.number_of(holder) : std::nullopt;

  // Stand-ins may be holding down the models that would win the first title.
  const auto has_stand_ins = [&](const RosterEntry* entrant) {
    const std::optional<int> model = snapshot.number_of(entrant->id());
    return model && snapshot.models[*model].counts.stand_ins > 0;
  };
  if (holder.empty() && std::ranges::any_of(field.entrants(), has_stand_ins)) return std::nullopt;

  for (const RosterEntry* entrant : field.entrants()) {
    const std::optional<int> model = snapshot.number_of(entrant->id());
    if (!model || model == defender) break;
    const int64_t battles = snapshot.ratings[*model].battles;
    if (!qualifies(entrant, field.roster(), most_latency)) continue;
    // A lesser first champion would be hard to unseat, so the title waits for the best one.
    if (!is_proven(field, *model)) {
      if (holder.empty()) break;
      continue;
    }
    if (!defender) return appoint_as_best(snapshot, *model);
    const double evidence = stats::evidence_against(snapshot.ratings, *defender, *model);
    if (evidence >= stats::kConvincingEvidence) {
      const stats::Estimate lead = snapshot.ratings.lead(*model, *defender).value();
      return store::Appointment{
          entrant->id(),
          fmt::format("{:.0f} points ahead of {} (95%: {:.0f} to {:.0f}) after {} battles",
                      lead.value, holder, lead.lo95(), lead.hi95(), battles),
          snapshot.voided};
    }
  }
  return std::nullopt;
}

Champion::Title Champion::title() const { return title_in(database); }

void Champion::follow(const Field& field) const {
  const Title seen = title();
  const RosterEntry* held = field.roster().find(seen.submission_id);
  if (held != nullptr && gate.awaits_renewal(database, *held->record)) return;
  if (seen.is_pinned) return;
  const std::string& holder = seen.submission_id;
  const bool is_void =
      !holder.empty() &&
      has_lost_its_votes(store::find_appointment(database, kChampionAlias), field.snapshot());
  const auto next = is_void ? choose_afresh(field, holder, options.champion_latency)
                            : choose_champion(field, holder, options.champion_latency);
  if (!next && !is_void) return;
  const lifecycle::AliasEditor editor{database, clock, "arena", gate};
  database.transact([&](store::Sql& sql) {
    const Title now = title_in(sql);
    if (now.is_pinned || now.submission_id != seen.submission_id) return;
    if (is_void && (!next || next->submission_id != holder)) {
      depose(sql, holder, next.has_value(), clock.now());
    }
    if (!next) return;
    editor.set(sql, kChampionAlias, next->submission_id);
    store::save_appointment(sql, kChampionAlias, *next);
  });
}

void Champion::pin(std::string_view submission_id, const std::string& actor) const {
  const lifecycle::AliasEditor editor{database, clock, actor, gate};
  database.transact([&](store::Sql& sql) {
    editor.set(sql, kChampionAlias, submission_id);
    store::delete_appointment(sql, kChampionAlias);
  });
}

void Champion::unpin(std::string_view actor) const {
  database.transact([&](store::Sql& sql) {
    const Title now = title_in(sql);
    if (!now.is_pinned) return;
    store::save_appointment(sql, kChampionAlias,
                            {now.submission_id, fmt::format("unpinned here by {}", actor)});
  });
}

}  // namespace paddock::arena
