#include "server/arena/ratings/fitter.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/crypto/hash.h"
#include "server/arena/ratings/fit.h"
#include "server/store/votes/ratings.h"
#include "server/store/votes/voters.h"

namespace paddock::arena {
namespace {

// The voters whose votes count for less than they once did.
struct Discounted {
  std::vector<std::string> voided;
  std::vector<std::string> demoted;

  explicit Discounted(store::Sql& sql)
      : voided(store::voided_voter_ids(sql)), demoted(store::demoted_voter_ids(sql)) {}

  std::string digest() const {
    return voided.empty() && demoted.empty() ? "" : sha256(fmt::format("{} {}", voided, demoted));
  }
};

// A migration that changes how stored votes count alters the stored basis, which forces a new fit.
std::string basis_of(const Options& options, const Discounted& discounted) {
  return sha256(fmt::format("{} {} {} {} {}{}", options.voter_cap, options.length_control,
                            options.anchor, options.anchor_rating, discounted.voided,
                            fmt::join(discounted.demoted, " ")));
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

bool Fitter::is_outdated(Board board) {
  return boards_.snapshot(board)->basis != basis_of(options_, Discounted(database_)) ||
         !store::new_submitter_ids(database_).empty();
}

bool Fitter::is_behind() {
  const int64_t last_vote = store::last_vote_number(database_);
  return last_vote > 0 && std::ranges::any_of(kBoards, [&](Board board) {
           return boards_.snapshot(board)->last_vote < last_vote || is_outdated(board);
         });
}

void Fitter::heed_voids() {
  if (store::last_vote_number(database_) > 0 && is_outdated(Board::People)) fit();
}

void Fitter::fit() {
  const std::scoped_lock lock(mutex_);
  const Time now = clock_.now();
  for (const std::string& voter_id : store::new_submitter_ids(database_)) {
    database_.transact([&](store::Sql& sql) { store::demote(sql, voter_id); });
  }
  ledger_.catch_up(database_, store::last_vote_number(database_));
  const Discounted discounted(database_);
  ledger_.demote(discounted.demoted);
  const auto roster = roster_.current();

  for (const Board board : kBoards) {
    const auto before = boards_.snapshot(board);
    Snapshot snapshot =
        fit_board(ledger_.count(board, discounted.voided), *roster, options_, *before);
    snapshot.fitted = now;
    snapshot.last_vote = ledger_.last_vote();
    snapshot.basis = basis_of(options_, discounted);
    snapshot.voided = discounted.digest();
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
