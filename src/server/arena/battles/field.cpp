#include "server/arena/battles/field.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/strings.h"
#include "server/arena/battles/outages.h"
#include "server/gateway/routing.h"

namespace paddock::arena {

Field::Field(std::shared_ptr<const Roster> roster, std::shared_ptr<const Snapshot> snapshot,
             store::Verdicts verdicts, int keep_top)
    : roster_(std::move(roster)),
      snapshot_(std::move(snapshot)),
      verdicts_(std::move(verdicts)),
      rule_{.keep_top = keep_top} {
  Entrants unrated;
  for (const RosterEntry* entrant : roster_->entrants()) {
    if (const auto model = snapshot_->number_of(entrant->id())) {
      rated_.push_back(*model);
    } else {
      unrated.push_back(entrant);
    }
  }
  std::ranges::stable_sort(rated_, {}, [&](int model) {
    return std::tuple(snapshot_->has_stand_ins(model), snapshot_->ratings[model].group,
                      -snapshot_->ratings[model].points.value);
  });
  std::set<std::string_view> top;
  for (const int model : rated_) {
    entrants_.push_back(roster_->find(snapshot_->models[model].id));
    // A newcomer's first lucky votes would have every kept model tested again, and again after.
    const bool is_tried =
        snapshot_->ratings[model].battles >= rule_.min_battles && !snapshot_->has_stand_ins(model);
    if (is_tried && std::ssize(top) < keep_top) top.insert(entrants_.back()->id());
  }
  std::erase_if(rated_,
                [&](int model) { return snapshot_->has_stand_ins(model) || may_be_stuck(model); });
  entrants_.append_range(unrated);
  top_models_ = fmt::format("{}", fmt::join(top, " "));
}

const store::Verdict* Field::keeping_verdict(const RosterEntry& entrant) const {
  const auto found = verdicts_.find(entrant.id());
  if (found == verdicts_.end()) return nullptr;
  const store::Verdict& verdict = found->second;
  const bool holds = verdict.decision == store::Decision::Kept &&
                     verdict.top_models == top_models_ &&
                     (!verdict.voided || verdict.voided == snapshot_->voided);
  return holds ? &verdict : nullptr;
}

std::optional<stats::Standing> Field::test(const RosterEntry& entrant) const {
  return snapshot_->number_of(entrant.id()).transform([&](int model) {
    if (snapshot_->has_stand_ins(model)) return stats::Standing();
    return stats::test_retirement(snapshot_->ratings, model, rated_, rule_);
  });
}

bool Field::may_be_stuck(int model) const {
  return snapshot_->ratings[model].battles < rule_.min_battles &&
         snapshot_->models[model].counts.forfeits_lost >= Outages::kMaxForfeitsInARow;
}

bool Field::upholds(std::string_view id, const store::Verdict& retirement) const {
  const std::optional<int> model = snapshot_->number_of(id);
  if (!model || snapshot_->has_stand_ins(*model)) return false;

  // Those that it lost to may have left since.
  std::vector<int> rivals = rated_;
  for (const std::string_view top : split(retirement.top_models, ' ')) {
    const std::optional<int> rival = snapshot_->number_of(top);
    if (rival && !std::ranges::contains(rivals, *rival)) rivals.push_back(*rival);
  }
  const stats::Ratings& ratings = snapshot_->ratings;
  if (stats::test_retirement(ratings, *model, rivals, rule_).verdict == stats::Verdict::Retire) {
    return true;
  }
  // A verdict is reached just as the evidence passes the mark, and others' votes then make that
  // drift. So a model none of whose own votes were voided is not tested again.
  const auto is_ahead = [&](int rival) {
    const std::optional<stats::Estimate> lead = ratings.lead(*model, rival);
    return lead && lead->hi95() < 0;
  };
  return retirement.battles > 0 && ratings[*model].battles >= retirement.battles &&
         std::ranges::count_if(rivals, is_ahead) >= rule_.keep_top;
}

stats::Entrant Field::for_matchmaking(const RosterEntry& entrant) const {
  const std::optional<int> model = snapshot_->number_of(entrant.id());
  if (!model) return {};
  const stats::Standing standing = test(entrant).value();
  const bool is_open =
      standing.verdict == stats::Verdict::Undecided && keeping_verdict(entrant) == nullptr;
  // Where there is room for all, nothing is undecided, but a newcomer still needs a rating.
  const bool is_new = !standing.cutoff && snapshot_->is_provisional(*model);
  return {.model = model, .undecided = is_open || is_new, .cutoff = standing.cutoff};
}

Entrants Field::draw_by_need(const Entrants& among, size_t count, Random& random) const {
  if (among.size() <= count) return among;
  std::vector<double> needs;
  for (const RosterEntry* entrant : among) {
    needs.push_back(stats::need_for_votes(snapshot_->ratings, for_matchmaking(*entrant)));
  }
  Entrants drawn;
  for (const size_t i : gateway::draw_order(needs, random()) | std::views::take(count)) {
    drawn.push_back(among[i]);
  }
  return drawn;
}

Entrants Field::draw_pair(const Entrants& among, Random& random, const RosterEntry* keep) const {
  std::vector<stats::Entrant> entrants;
  for (const RosterEntry* entrant : among) entrants.push_back(for_matchmaking(*entrant));
  std::vector<stats::Pairing> pairings = stats::weigh_pairings(snapshot_->ratings, entrants);
  std::erase_if(pairings, [&](const stats::Pairing& pairing) {
    return keep != nullptr && among[pairing.first] != keep && among[pairing.second] != keep;
  });
  const stats::Pairing& drawn =
      stats::draw_pairing(pairings, std::uniform_real_distribution<>()(random));
  return {among[drawn.first], among[drawn.second]};
}

}  // namespace paddock::arena
