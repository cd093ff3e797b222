#include "server/arena/ratings/snapshot.h"

#include <algorithm>

namespace paddock::arena {

std::optional<int> Snapshot::number_of(std::string_view id) const {
  const auto found = std::ranges::lower_bound(models, id, {}, &RatedModel::id);
  if (found == models.end() || found->id != id) return std::nullopt;
  return static_cast<int>(found - models.begin());
}

bool Snapshot::counts(const store::BattleRow& battle) const {
  if (battle.ranking != store::Ranking::BySubmitter)
    return battle.ranking == store::Ranking::Ranked;
  const auto needs_stand_ins = [&](const std::string& id) {
    const std::optional<int> model = number_of(id);
    return !model || has_stand_ins(*model);
  };
  return needs_stand_ins(battle.model_a) && needs_stand_ins(battle.model_b);
}

stats::Estimate Snapshot::points(int model) const {
  stats::Estimate shown = ratings[model].points;
  if (anchor && ratings[*anchor].group == ratings[model].group) shown.value += anchor_shift;
  return shown;
}

bool Snapshot::is_provisional(int model) const { return ratings[model].battles < kSettledBattles; }

std::optional<HeadToHead> Snapshot::head_to_head(int model, int opponent) const {
  const bool is_mirrored = !featured.contains(model);
  if (is_mirrored) std::swap(model, opponent);
  const auto records = featured.find(model);
  if (records == featured.end()) return std::nullopt;
  const auto met = records->second.find(opponent);
  HeadToHead record = met == records->second.end() ? HeadToHead() : met->second;
  if (is_mirrored) std::swap(record.wins, record.losses);
  return record;
}

int Snapshot::group_count() const {
  int count = 0;
  for (int model = 0; model < ratings.size(); ++model) {
    count = std::max(count, ratings[model].group + 1);
  }
  return count;
}

}  // namespace paddock::arena
