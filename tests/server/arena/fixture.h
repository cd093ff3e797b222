#pragma once

#include <gmock/gmock.h>

#include "base/crypto/hash.h"
#include "server/arena/battles/field.h"
#include "server/arena/ratings/fitter.h"
#include "server/lifecycle/fixture.h"
#include "server/store/votes/voters.h"

namespace paddock::arena {

// Real submissions and stored votes, with no workers.
class ArenaFixture : public lifecycle::LifecycleFixture {
 protected:
  // Each is younger than the one before.
  std::vector<std::string> deploy_all(int count) {
    std::vector<std::string> ids;
    for (; count > 0; --count) {
      clock.advance(Seconds(1));
      ids.push_back(deploy());
    }
    return ids;
  }

  std::string deploy_for(const std::string& owner) {
    std::string id =
        submissions.submit(submission::read_spec({{"model_repo", "org/model"}}), {owner});
    claim(id).value().succeed();
    return id;
  }

  // An empty `user` is a new one.
  std::string open(store::Sql& sql, store::BattleRow battle, const std::string& user = "") {
    battle.id = random_hex(8);
    battle.created = clock.now();
    battle.voter_id = store::enrol_voter(sql, user.empty() ? battle.id : user);
    store::insert_battle(sql, battle, {{.messages = {{.text = "Hi"}}}, "Hello", "Go away"});
    return battle.id;
  }

  void vote(const store::BattleRow& battle, store::Winner winner, int times,
            const std::string& user = "") {
    database->transact([&](store::Sql& sql) {
      int64_t number = store::take_vote_numbers(sql, times);
      for (int i = 0; i < times; ++i) {
        store::record_vote(sql, open(sql, battle, user), winner, number++, clock.now());
      }
    });
  }

  void play(const std::string& a, const std::string& b, int wins, int losses,
            const std::string& user = "") {
    vote({.model_a = a, .model_b = b}, store::Winner::A, wins, user);
    vote({.model_a = a, .model_b = b}, store::Winner::B, losses, user);
  }

  std::shared_ptr<const Snapshot> fit(Board board = Board::People) {
    fitter.fit();
    return boards.snapshot(board);
  }

  Field field() {
    return {roster.current(), fit(), store::list_verdicts(*database), options.keep_top};
  }

  double rating_of(const std::string& id) {
    const auto snapshot = fit();
    return snapshot->points(snapshot->number_of(id).value()).value;
  }

  Options options;
  lifecycle::Gate gate;
  RosterCache roster{*database, gate, {}};
  Boards boards{*database, roster, {}};
  Fitter fitter{*database, clock, options, roster, boards};
};

}  // namespace paddock::arena
