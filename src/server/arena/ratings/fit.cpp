#include "server/arena/ratings/fit.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace paddock::arena {
namespace {

std::optional<int> choose_anchor(const Snapshot& snapshot, const Roster& roster,
                                 std::initializer_list<std::string_view> preferred) {
  // Otherwise a submitter's votes could move the anchor away from models that others have rated.
  const bool is_any_rated = std::ranges::any_of(
      snapshot.models, [](const RatedModel& model) { return model.counts.stand_ins == 0; });
  for (const std::string_view id : preferred) {
    const std::optional<int> model = snapshot.number_of(id);
    if (model && !(is_any_rated && snapshot.has_stand_ins(*model))) return model;
  }
  if (snapshot.models.empty()) return std::nullopt;
  const auto oldest = std::ranges::min_element(snapshot.models, {}, [&](const RatedModel& model) {
    const RosterEntry* entry = roster.find(model.id);
    return std::pair(model.counts.stand_ins > 0,
                     entry != nullptr ? entry->record->created : Time::max());
  });
  return static_cast<int>(oldest - snapshot.models.begin());
}

void feature_the_best(Snapshot& snapshot, std::vector<int> models, const Roster& roster,
                      std::span<const stats::Vote> votes) {
  std::ranges::stable_sort(models, {}, [&](int model) {
    const RosterEntry* entry = roster.find(snapshot.models[model].id);
    return std::pair(entry == nullptr || !entry->is_entrant, snapshot.models[model].rank.place);
  });
  std::vector<std::map<int, HeadToHead>*> records(models.size());
  for (const int model : models | std::views::take(kMaxFeatured)) {
    records[model] = &snapshot.featured[model];
  }
  const auto note = [&](int model, int opponent, float score) {
    if (records[model] == nullptr) return;
    HeadToHead& record = (*records[model])[opponent];
    ++(score == 1 ? record.wins : score == 0 ? record.losses : record.ties);
  };
  for (const stats::Vote& vote : votes) {
    note(vote.a, vote.b, vote.score);
    note(vote.b, vote.a, 1 - vote.score);
  }
}

}  // namespace

Snapshot fit_board(CountedVotes counted, const Roster& roster, const Options& options,
                   const Snapshot& before) {
  std::vector<int> models(counted.model_ids.size());
  std::ranges::iota(models, 0);
  const int model_count = static_cast<int>(models.size());
  stats::cap_voters(counted.votes, model_count, options.voter_cap);

  // The anchor only moves the scale afterwards. Errors measured from it would all carry its own,
  // and an anchor with few votes would make every rating look uncertain.
  Snapshot snapshot{
      .votes = std::ssize(counted.votes),
      .voters = counted.voters,
      .judges = std::move(counted.judges),
      .ratings = stats::fit_ratings(counted.votes, model_count,
                                    {.cluster = true, .control_length = options.length_control})};
  const std::vector<stats::Rank> ranks = snapshot.ratings.ranks(models);
  for (const int model : models) {
    snapshot.models.push_back({counted.model_ids[model], ranks[model], counted.counts[model]});
  }
  const std::string last = before.anchor ? before.models[*before.anchor].id : "";
  std::string& lasting = snapshot.lasting_anchor;
  lasting = before.lasting_anchor.empty() ? last : before.lasting_anchor;
  snapshot.anchor = choose_anchor(snapshot, roster, {options.anchor, lasting, last});
  if (snapshot.anchor) {
    const std::string& id = snapshot.models[*snapshot.anchor].id;
    if (lasting.empty() || id == options.anchor) lasting = id;
    snapshot.anchor_shift = options.anchor_rating - snapshot.ratings[*snapshot.anchor].points.value;
  }
  feature_the_best(snapshot, std::move(models), roster, counted.votes);
  return snapshot;
}

}  // namespace paddock::arena
