#include "server/arena/retirement.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "server/store/models/aliases.h"
#include "server/store/stamps.h"
#include "server/store/votes/experiments.h"

namespace paddock::arena {
namespace {

using submission::Change;
using submission::Status;
using Action = Ruling::Action;

constexpr std::string_view kActor = "arena";

// Battles need two.
constexpr size_t kMinEntrants = 2;

// The aliases that pointed at it at most `steps` moves ago.
std::vector<std::string> aliases_once_at(store::Sql& sql, const std::string& id, int steps) {
  std::vector<std::string> names = store::alias_names(sql);
  std::erase_if(names, [&](const std::string& name) {
    return !std::ranges::contains(store::alias_targets(sql, name, steps + 1), id,
                                  &store::AliasTarget::submission_id);
  });
  return names;
}

std::optional<std::string> exemption(store::Sql& sql, const std::string& id, const Field& field) {
  if (lifecycle::get_submission(sql, id).status == Status::Protected) return "it is protected";
  const Snapshot& snapshot = field.snapshot();
  if (snapshot.anchor && snapshot.anchor == snapshot.number_of(id)) return "it is the anchor";
  if (const auto aliases = store::aliases_of(sql, id); !aliases.empty()) {
    return fmt::format("the alias {} points at it", fmt::join(aliases, " and "));
  }
  if (const auto aliases = aliases_once_at(sql, id, 1); !aliases.empty()) {
    return fmt::format("a rollback of the alias {} leads to it", fmt::join(aliases, " and "));
  }
  for (const std::string& blend : store::serving_blend_ids(sql)) {
    const auto members = lifecycle::get_submission(sql, blend).spec.members;
    if (std::ranges::contains(members, id, &submission::BlendMember::submission_id)) {
      return "it is a member of " + blend;
    }
  }
  if (store::is_awaited_arm(sql, id)) return "an experiment waits for it";
  // Apps go on asking for the experiment by its name.
  if (const auto won = store::experiments_won_by(sql, id); !won.empty()) {
    return fmt::format("it won the experiment {}, and answers for it", fmt::join(won, " and "));
  }
  return std::nullopt;
}

void warn_of_rollbacks(store::Sql& sql, Ruling& ruling) {
  constexpr int kMaxSteps = 1000;
  const auto aliases = aliases_once_at(sql, ruling.submission_id, kMaxSteps);
  if (aliases.empty()) return;
  ruling.reason += fmt::format("; redeploy it before rolling the alias {} back that far",
                               fmt::join(aliases, " or "));
}

void exempt(Ruling& ruling, std::string_view why) {
  ruling.action = Action::Exempt;
  ruling.reason = fmt::format("{}; but {}", ruling.reason, why);
}

Ruling explain(const RosterEntry& entrant, const stats::Standing& standing, const Field& field) {
  const Snapshot& snapshot = field.snapshot();
  const stats::Rating& rating = snapshot.ratings[*snapshot.number_of(entrant.id())];
  const std::string& cutoff = snapshot.models[*standing.cutoff].id;
  const stats::Estimate& lead = standing.lead;
  Ruling ruling{.submission_id = entrant.id(),
                .figures = {{"keep_top", field.keep_top()},
                            {"cutoff", cutoff},
                            {"lead", lead.value},
                            {"lead_lo95", lead.lo95()},
                            {"lead_hi95", lead.hi95()},
                            {"evidence", standing.evidence},
                            {"num_battles", rating.battles},
                            {"num_voters", rating.voters}}};
  std::string_view finding = "not yet shown to be in or outside";
  if (standing.verdict == stats::Verdict::Retire) {
    ruling.action = Action::Retire;
    finding = "outside";
  } else if (standing.verdict == stats::Verdict::Keep) {
    ruling.action = Action::Keep;
    ruling.is_news = true;
    finding = "in, or level with,";
  }
  const std::string test =
      standing.at_limit
          ? "the last test decided"
          : fmt::format(
                "the evidence that it trails is {:.3g}, and retiring takes {} against each "
                "of {} rivals",
                standing.evidence, stats::kConvincingEvidence, field.keep_top());
  ruling.reason = fmt::format(
      "{} the top {}: {:+.0f} points against {} (95%: {:+.0f} to {:+.0f}) after {} battles with {} "
      "voters; {}",
      finding, field.keep_top(), lead.value, cutoff, lead.lo95(), lead.hi95(), rating.battles,
      rating.voters, test);
  return ruling;
}

Ruling rule_on(store::Sql& sql, const RosterEntry& entrant, const Field& field) {
  const std::string& id = entrant.id();
  if (const store::Verdict* kept = field.keeping_verdict(entrant)) {
    return {id, Action::Keep, kept->reason};
  }
  const auto earlier = field.verdicts().find(id);
  if (earlier != field.verdicts().end() && earlier->second.decision == store::Decision::Retired) {
    // An experiment deploys it only for a while, so the verdict still applies afterwards.
    if (store::is_awaited_arm(sql, id)) {
      return {id, Action::Exempt, "it was retired; but it is an arm of an experiment"};
    }
    return {.submission_id = id,
            .action = Action::Keep,
            .reason = "redeployed after it was retired; protect it to keep it for good",
            .is_news = true};
  }
  const std::optional<stats::Standing> standing = field.test(entrant);
  if (!standing) return {id, Action::Wait, "no votes yet"};
  const Snapshot& snapshot = field.snapshot();
  if (snapshot.has_stand_ins(*snapshot.number_of(id))) {
    return {id, Action::Wait, "submitters' votes stand in until another voter has rated it"};
  }
  if (standing->cutoff) return explain(entrant, *standing, field);
  if (standing->verdict == stats::Verdict::Keep) {
    return {id, Action::Keep, fmt::format("the top {} has room for all", field.keep_top())};
  }
  return {id, Action::Wait, "no chain of battles links it to enough of the others yet"};
}

// What is due for the models that the arena retired, and that are still inactive.
std::vector<Ruling> rule_on_retired(const Retirement& retirement, const Field& field) {
  std::vector<Ruling> rulings;
  for (const auto& [id, verdict] : field.verdicts()) {
    const RosterEntry* entry = field.roster().find(id);
    if (verdict.decision != store::Decision::Retired || entry == nullptr ||
        entry->record->status != Status::Inactive) {
      continue;
    }
    const std::string date = format_date(verdict.decided);
    if (verdict.voided != field.snapshot().voided && !field.upholds(id, verdict)) {
      rulings.push_back({id, Action::Reinstate,
                         fmt::format("retired on {}, but the votes that count now do not put it "
                                     "outside the top {}",
                                     date, field.keep_top())});
    } else if (retirement.clock.now() >=
                   after(verdict.decided, retirement.options.teardown_grace) &&
               !exemption(retirement.database, id, field)) {
      rulings.push_back(
          {id, Action::TearDown, fmt::format("retired on {}, and the grace period is over", date)});
    }
  }
  return rulings;
}

bool carry_out(store::Sql& sql, const Retirement& retirement, const Ruling& ruling,
               const Field& field) {
  const std::string& id = ruling.submission_id;
  const lifecycle::Cause cause{std::string(kActor), ruling.reason, ruling.figures};
  lifecycle::Submissions& submissions = retirement.submissions;
  if (ruling.action == Action::TearDown) {
    return !exemption(sql, id, field) &&
           submissions.change_if(sql, id, Status::Inactive, Change::Teardown, cause);
  }
  if (ruling.action == Action::Reinstate) {
    // If the verdict is gone, an operator has deactivated the model by hand since.
    if (!store::find_verdict(sql, id) ||
        !submissions.change_if(sql, id, Status::Inactive, Change::Redeploy, cause)) {
      return false;
    }
    store::delete_verdict(sql, id, store::Decision::Retired);
    return true;
  }
  store::Verdict verdict{store::Decision::Kept, ruling.reason, field.top_models(),
                         retirement.clock.now()};
  if (!ruling.figures.is_null()) {
    verdict.voided = field.snapshot().voided;
    verdict.battles = field.snapshot().ratings[*field.snapshot().number_of(id)].battles;
  }
  if (ruling.action == Action::Retire) {
    verdict.decision = store::Decision::Retired;
    if (exemption(sql, id, field) ||
        !submissions.change_if(sql, id, Status::Deployed, Change::Deactivate, cause)) {
      return false;
    }
  } else if (!may_serve(lifecycle::get_submission(sql, id).status)) {
    return false;
  }
  store::save_verdict(sql, id, verdict);
  return true;
}

}  // namespace

std::vector<Ruling> Retirement::plan(const Field& field) const {
  std::vector<Ruling> rulings;
  for (const RosterEntry* entrant : field.entrants()) {
    rulings.push_back(rule_on(database, *entrant, field));
  }

  size_t left = rulings.size();
  for (Ruling& ruling : rulings | std::views::reverse) {
    if (ruling.action != Action::Retire) continue;
    if (const auto why = exemption(database, ruling.submission_id, field)) {
      exempt(ruling, *why);
    } else if (left <= kMinEntrants) {
      exempt(ruling, "it is one of the last two");
    } else {
      --left;
      warn_of_rollbacks(database, ruling);
    }
  }
  rulings.append_range(rule_on_retired(*this, field));
  return rulings;
}

void Retirement::reinstate(const Field& field) const {
  for (const Ruling& ruling : rule_on_retired(*this, field)) {
    if (ruling.action != Action::Reinstate) continue;
    database.transact([&](store::Sql& sql) { carry_out(sql, *this, ruling, field); });
  }
}

std::vector<Ruling> Retirement::apply(const Field& field) const {
  std::vector<Ruling> rulings = plan(field);
  for (Ruling& ruling : rulings) {
    const bool changes_status = ruling.action == Action::Retire ||
                                ruling.action == Action::TearDown ||
                                ruling.action == Action::Reinstate;
    if (!changes_status && !ruling.is_news) continue;
    bool is_done = false;
    database.transact([&](store::Sql& sql) { is_done = carry_out(sql, *this, ruling, field); });
    if (!is_done && changes_status) exempt(ruling, "it was changed at the same moment");
  }
  return rulings;
}

}  // namespace paddock::arena
