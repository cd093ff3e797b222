#include "server/arena/champion.h"

#include <algorithm>

#include "base/log.h"
#include "server/lifecycle/aliases.h"
#include "server/store/models/submissions.h"

namespace paddock::arena {
namespace {

using lifecycle::kChampionAlias;

// The stress check's mean, and for a blend that of its slowest member. Nothing if not measured.
std::optional<Seconds> latency_of(const submission::Record& record, const Roster& roster) {
  if (record.spec.kind != submission::Kind::Blend) {
    const auto& stress = record.outcome.stress;
    if (!stress || !stress->serial.seconds) return std::nullopt;
    return Seconds(stress->serial.seconds->mean);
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

bool qualifies(const RosterEntry* entry, const Roster& roster, std::optional<Seconds> max_latency) {
  if (entry == nullptr || !entry->is_entrant) return false;
  if (!max_latency) return true;
  const std::optional<Seconds> latency = latency_of(*entry->record, roster);
  return latency && *latency <= *max_latency;
}

int64_t impartial_votes(const Snapshot& snapshot, int model) {
  const BattleCounts& counts = snapshot.models[model].counts;
  return counts.stand_ins > 0 ? 0 : snapshot.ratings[model].battles - counts.forfeits;
}

// A model that won every battle has a wide interval too, but its lead is not in doubt.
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

// The best of those that qualify and are proven. The holder has twice the margin, so that apps
// are not left without a champion for the sake of a few votes.
std::optional<store::Appointment> choose_afresh(const Field& field, std::string_view holder,
                                                std::optional<Seconds> max_latency) {
  for (const RosterEntry* entrant : field.entrants()) {
    const std::optional<int> model = field.snapshot().number_of(entrant->id());
    if (model && qualifies(entrant, field.roster(), max_latency) &&
        is_proven(field, *model, kChampionMargin * (entrant->id() == holder ? 2 : 1))) {
      return appoint_as_best(field.snapshot(), *model);
    }
  }
  return std::nullopt;
}

bool lacks_votes(const Snapshot& snapshot, std::string_view id) {
  const std::optional<int> model = snapshot.number_of(id);
  return !model || impartial_votes(snapshot, *model) < kChampionBattles;
}

// Whether at least a fifth of the votes that favoured the holder have been voided. Below that, the
// title changes hands only by the usual test.
bool rests_on_voided_votes(store::Sql& sql, const store::Appointment& held,
                           const Snapshot& snapshot) {
  if (held.voided == snapshot.voided) return false;
  const auto is_much = [](int64_t voided, int64_t all) { return voided > 0 && 5 * voided >= all; };
  const store::Support support = store::count_support(sql, held.submission_id);
  const int64_t before = held.voided_support.value_or(0);
  // Unranked votes may be what made an unproven champion.
  const bool is_unproven = lacks_votes(snapshot, held.submission_id);
  if (is_unproven && is_much(support.all_voided, support.all)) return true;
  return (held.voided_support || !is_unproven) &&
         is_much(support.ranked_voided - before, support.ranked - before);
}

// The appointment with its reason updated, when the holder stays. Nothing if it is up to date.
std::optional<store::Appointment> brought_up_to_date(store::Appointment held,
                                                     const Snapshot& snapshot) {
  const bool is_unproven = held.is_unproven || lacks_votes(snapshot, held.submission_id);
  if (held.voided == snapshot.voided && held.is_unproven == is_unproven) return std::nullopt;
  if (is_unproven) {
    held.reason = fmt::format(
        "unproven, with under {} votes of voters who have submitted no model; it holds the alias "
        "until a model earns it, so invite voters, or decide with `paddock champion pin ID`",
        kChampionBattles);
  }
  held.voided = snapshot.voided;
  held.is_unproven = is_unproven;
  return held;
}

void warn_about(store::Sql& sql, const std::string& holder, const std::string& text, Time now) {
  store::append_log(sql, holder, {now, submission::Level::Warning, text});
  log::warning("{}: {}", holder, text);
}

// Takes the holder out of the alias's history, so that no rollback leads back to it.
void depose(store::Sql& sql, const std::string& holder, bool has_successor, Time now) {
  const std::string text = "alias champion taken away by arena: votes behind the title were voided";
  if (has_successor) {
    warn_about(sql, holder, text, now);
    store::pop_alias_target(sql, kChampionAlias);
    return;
  }
  warn_about(sql, holder,
             text +
                 ", and apps that ask for `champion` get 404 until a model earns it; choose one "
                 "with `paddock champion pin ID`, or restore the voter",
             now);
  store::delete_alias(sql, kChampionAlias);
  store::delete_appointment(sql, kChampionAlias);
}

// The best entrant that qualifies, which the first title waits for. Stand-ins say nothing of that.
std::string describe_contender(const Field& field, std::optional<Seconds> max_latency) {
  const Snapshot& snapshot = field.snapshot();
  for (const RosterEntry* entrant : field.entrants()) {
    const std::optional<int> model = snapshot.number_of(entrant->id());
    if (!model || snapshot.has_stand_ins(*model)) break;
    if (!qualifies(entrant, field.roster(), max_latency) || field.may_be_stuck(*model)) continue;
    const stats::Estimate points = snapshot.points(*model);
    return fmt::format("; that is {}, with {} and to within {:.0f}", entrant->id(),
                       impartial_votes(snapshot, *model), points.hi95() - points.value);
  }
  return "";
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
                                                  std::optional<Seconds> max_latency) {
  const Snapshot& snapshot = field.snapshot();
  const bool holder_qualifies = qualifies(field.roster().find(holder), field.roster(), max_latency);
  const std::optional<int> defender = holder_qualifies ? snapshot.number_of(holder) : std::nullopt;

  for (const RosterEntry* entrant : field.entrants()) {
    const std::optional<int> model = snapshot.number_of(entrant->id());
    if (!model || model == defender || snapshot.has_stand_ins(*model)) break;
    const int64_t battles = snapshot.ratings[*model].battles;
    if (!qualifies(entrant, field.roster(), max_latency) || field.may_be_stuck(*model)) continue;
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

Champion::Title Champion::title(const Field& field) const {
  Title found = title();
  if (found.submission_id.empty())
    found.reason += describe_contender(field, options.champion_max_latency);
  return found;
}

void Champion::follow(const Field& field) const {
  const Title seen = title();
  const RosterEntry* entry = field.roster().find(seen.submission_id);
  if (entry != nullptr && gate.awaits_renewal(database, *entry->record)) return;
  if (seen.is_pinned) return;
  const std::string& holder = seen.submission_id;
  const Snapshot& snapshot = field.snapshot();
  const auto held = store::find_appointment(database, kChampionAlias);
  const bool is_by_votes = !holder.empty() && held && held->voided;
  const bool is_void = is_by_votes && rests_on_voided_votes(database, *held, snapshot);
  const bool is_unproven = is_by_votes && (held->is_unproven || lacks_votes(snapshot, holder));

  const std::optional<Seconds> latency = options.champion_max_latency;
  std::optional<store::Appointment> next;
  if (is_void) {
    next = choose_afresh(field, holder, latency);
  } else {
    if (is_unproven) next = choose_champion(field, "", latency);
    if (!next) next = choose_champion(field, holder, latency);
  }
  if (next)
    next->voided_support = store::count_support(database, next->submission_id).ranked_voided;
  if (!next && is_by_votes && !is_void) next = brought_up_to_date(*held, snapshot);
  if (!next && !is_void) return;

  const lifecycle::AliasEditor editor{database, clock, "arena", gate};
  database.transact([&](store::Sql& sql) {
    const Title now = title_in(sql);
    if (now.is_pinned || now.submission_id != holder) return;
    const bool stays = next && next->submission_id == holder;
    if (is_void && !stays) depose(sql, holder, next.has_value(), clock.now());
    if (!next) return;
    if (next->is_unproven && !held->is_unproven) {
      warn_about(sql, holder, "as champion it is " + next->reason, clock.now());
    }
    if (!stays) editor.set(sql, kChampionAlias, next->submission_id);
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
