#include "server/arena/ratings/ledger.h"

#include <algorithm>
#include <map>

namespace paddock::arena {
namespace {

using store::Winner;

constexpr int kVotesPerQuery = 10'000;

int number_for(std::unordered_map<std::string, int>& numbers, const std::string& name) {
  return numbers.try_emplace(name, static_cast<int>(numbers.size())).first->second;
}

float score_of(Winner winner) {
  if (winner == Winner::A) return 1;
  return winner == Winner::B ? 0 : 0.5;
}

}  // namespace

void Ledger::catch_up(store::Sql& sql, int64_t last_vote) {
  while (last_vote_ < last_vote) {
    const std::vector<store::BattleRow> page =
        store::voted_battles(sql, last_vote_, kVotesPerQuery);
    for (const store::BattleRow& battle : page) add(battle);
    // The last numbers may have gone to votes that were refused.
    last_vote_ = page.empty() ? last_vote : page.back().vote_number;
  }
}

void Ledger::add(const store::BattleRow& battle) {
  const bool is_stand_in = battle.ranking == store::Ranking::BySubmitter;
  if (battle.ranking != store::Ranking::Ranked && !is_stand_in) return;
  if (!battle.judge.empty()) judges_.insert(battle.judge);
  (battle.judge.empty() ? by_people_ : by_judges_)
      .push_back({.a = number_for(models_, battle.model_a),
                  .b = number_for(models_, battle.model_b),
                  .voter = number_for(voters_, battle.voter_id),
                  .length_gap = stats::length_gap(battle.length_a, battle.length_b),
                  .winner = *battle.winner,
                  .is_forfeit = battle.is_forfeit,
                  .is_stand_in = is_stand_in});
}

std::vector<bool> Ledger::marked(std::span<const std::string> voter_ids) const {
  std::vector<bool> marks(voters_.size());
  for (const std::string& id : voter_ids) {
    if (const auto voter = voters_.find(id); voter != voters_.end()) marks[voter->second] = true;
  }
  return marks;
}

void Ledger::demote(std::span<const std::string> voter_ids) {
  const std::vector<bool> is_demoted = marked(voter_ids);
  for (Entry& entry : by_people_) entry.is_stand_in = entry.is_stand_in || is_demoted[entry.voter];
}

CountedVotes Ledger::count(Board board, std::span<const std::string> voided_voter_ids) const {
  const std::vector<bool> is_voided = marked(voided_voter_ids);
  const std::vector<Entry>& entries = board == Board::People ? by_people_ : by_judges_;
  std::vector<bool> is_rated(models_.size());
  for (const Entry& entry : entries) {
    if (is_voided[entry.voter] || entry.is_stand_in) continue;
    is_rated[entry.a] = true;
    is_rated[entry.b] = true;
  }

  CountedVotes counted;
  std::vector<bool> has_voted(voters_.size());
  std::vector<bool> has_fought(models_.size());
  std::vector<BattleCounts> counts(models_.size());
  for (const Entry& entry : entries) {
    const bool is_superseded = entry.is_stand_in && (is_rated[entry.a] || is_rated[entry.b]);
    if (is_voided[entry.voter] || is_superseded) continue;
    has_voted[entry.voter] = true;
    for (const int model : {entry.a, entry.b}) {
      has_fought[model] = true;
      if (entry.winner == Winner::BothBad) ++counts[model].both_bad;
      if (entry.is_forfeit) ++counts[model].forfeits;
      if (entry.is_stand_in) ++counts[model].stand_ins;
    }
    if (entry.is_forfeit) ++counts[entry.b].forfeits_lost;
    counted.votes.push_back(
        {entry.a, entry.b, score_of(entry.winner), entry.voter, entry.length_gap});
  }
  counted.voters = std::ranges::count(has_voted, true);
  if (board == Board::Auto) counted.judges.assign(judges_.begin(), judges_.end());

  // Models are numbered anew, so that the fit spends nothing on those without a vote.
  std::vector<int> renumbered(models_.size());
  for (const auto& [id, model] : std::map(models_.begin(), models_.end())) {
    if (!has_fought[model]) continue;
    renumbered[model] = static_cast<int>(counted.model_ids.size());
    counted.model_ids.push_back(id);
    counted.counts.push_back(counts[model]);
  }
  for (stats::Vote& vote : counted.votes) {
    vote.a = renumbered[vote.a];
    vote.b = renumbered[vote.b];
  }
  return counted;
}

}  // namespace paddock::arena
