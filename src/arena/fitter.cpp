#include "arena/fitter.h"

#include <fmt/ranges.h>

#include <cmath>

#include "arena/fit.h"
#include "base/hash.h"
#include "store/ratings.h"
#include "store/voters.h"

namespace paddock::arena {
namespace {

std::string basis_of(const Options& options, const std::vector<std::string>& voided) {
  return sha256(fmt::format("{} {} {} {} {}", options.voter_cap, options.controls_length,
                            options.anchor, options.anchor_rating, voided));
}

std::string digest_of(const std::vector<std::string>& voided) {
  return voided.empty() ? "" : sha256(fmt::format("{}", voided));
}

// A million battles make fewer than 300 steps.
int history_step(int64_t battles) { return static_cast<int>(std::log(battles) / std::log(1.05)); }

void add_history(store::Sql& sql, Board board, const Snapshot& before, const Snapshot& now) {
  for (int model = 0; model < now.ratings.size(); ++model) {
    const std::string& id = now.models[model].id;
    const int64_t battles = now.ratings[model].battles;
    const std::optional<int> known = before.number_of(id);
    if (known && history_step(before.ratings[*known].battles) == history_step(battles)) continue;
    const stats::Estimate points = now.points(model);
    store::add_rating_point(sql, kBoardNames.of(board), id,
                            {*now.fitted, battles, points.value, points.lo95(), points.hi95()});
  }
}

}  // namespace

bool Fitter::is_behind() {
  const int64_t last_vote = store::last_vote_number(database_);
  if (last_vote == 0) return false;
  const std::string basis = basis_of(options_, store::voided_voter_ids(database_));
  return std::ranges::any_of(kBoards, [&](Board board) {
    const auto snapshot = boards_.snapshot(board);
    return snapshot->last_vote < last_vote || snapshot->basis != basis;
  });
}

void Fitter::heed_voids() {
  if (store::last_vote_number(database_) == 0) return;
  const std::string basis = basis_of(options_, store::voided_voter_ids(database_));
  if (boards_.snapshot(Board::People)->basis != basis) fit();
}

void Fitter::fit() {
  const std::scoped_lock lock(mutex_);
  const Time now = clock_.now();
  ledger_.catch_up(database_, store::last_vote_number(database_));
  const std::vector<std::string> voided = store::voided_voter_ids(database_);
  const auto roster = roster_.current();

  for (const Board board : kBoards) {
    const auto before = boards_.snapshot(board);
    Snapshot snapshot = fit_board(ledger_.count(board, voided), *roster, options_, *before);
    snapshot.fitted = now;
    snapshot.last_vote = ledger_.last_vote();
    snapshot.basis = basis_of(options_, voided);
    snapshot.voided = digest_of(voided);
    const std::string text = encode_snapshot(snapshot);
    database_.transact([&](store::Sql& sql) {
      if (store::save_snapshot(sql, kBoardNames.of(board), snapshot.last_vote, text)) {
        add_history(sql, board, *before, snapshot);
      }
    });
  }
  boards_.reload();
}

}  // namespace paddock::arena
