#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/enum_names.h"
#include "domain/stats/ratings.h"
#include "server/store/votes/battles.h"

namespace paddock::arena {

// Votes by people and votes by models are never fitted together.
enum class Board { People, Auto };
inline constexpr std::array kBoards{Board::People, Board::Auto};
inline constexpr auto kBoardNames = enum_names<Board>("people", "auto");

// A rating is provisional below this many battles.
inline constexpr int64_t kSettledBattles = 100;

// A snapshot keeps figures on a pair only if one of the two is featured: with thousands of models,
// all pairs would be too many to store after every fit.
inline constexpr size_t kMaxFeatured = 64;

struct HeadToHead {
  int64_t wins = 0;
  int64_t losses = 0;
  int64_t ties = 0;

  int64_t battles() const { return wins + losses + ties; }
};

// Some kinds among a model's battles.
struct BattleCounts {
  int64_t both_bad = 0;  // among its ties
  int64_t forfeits = 0;  // won or lost

  // Submitters' votes. A model is fitted either on these alone or on none of them, so such models
  // form groups of their own, and take no part in a verdict.
  int64_t stand_ins = 0;

  int64_t forfeits_lost = 0;
};

struct RatedModel {
  std::string id;
  stats::Rank rank;
  BattleCounts counts;
};

// One board as one fit found it. Models go by their number in `ratings`, and each has had a vote.
struct Snapshot {
  std::optional<Time> fitted;  // absent before the first fit
  int64_t last_vote = 0;       // the number of the last one that it knows of
  std::string basis;           // a digest of all else that decided the result
  std::string voided;          // a digest of the voided and the demoted voters; empty without any

  int64_t votes = 0;
  int64_t voters = 0;
  std::vector<std::string> judges;

  std::vector<RatedModel> models;  // in order of id

  // Once it has been stored, the error of a lead between two models that are not featured is an
  // upper bound.
  stats::Ratings ratings;

  std::optional<int> anchor;
  std::string lasting_anchor;  // its id; or, while all of its votes are voided, the one that was
  double anchor_shift = 0;     // what puts the anchor's group on the anchor's scale

  // For the best that serve, and then the best of the rest: their record against each opponent.
  std::map<int, std::map<int, HeadToHead>> featured;

  std::optional<int> number_of(std::string_view id) const;

  // Whether the battle's ranking lets its vote into a fit like this one.
  bool counts(const store::BattleRow& battle) const;

  // The rating as it is shown.
  stats::Estimate points(int model) const;

  bool is_provisional(int model) const;
  bool has_stand_ins(int model) const { return models[model].counts.stand_ins > 0; }

  // Nothing if neither is featured.
  std::optional<HeadToHead> head_to_head(int model, int opponent) const;

  int group_count() const;
};

// The stored form.
std::string encode_snapshot(const Snapshot& snapshot);
Snapshot decode_snapshot(std::string_view text);

}  // namespace paddock::arena
