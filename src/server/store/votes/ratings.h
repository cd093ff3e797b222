#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

// What the leader's fits leave for every server to read. Each board has its own.
namespace paddock::store {

// False, with nothing changed, if the stored one has seen later votes.
bool save_snapshot(Sql& sql, std::string_view board, int64_t last_vote, std::string_view snapshot);

struct StoredSnapshot {
  int64_t version = 0;  // from 1
  std::string text;
};

// Nothing if there is none, or only the version that the caller knows.
std::optional<StoredSnapshot> newer_snapshot(Sql& sql, std::string_view board, int64_t version);

struct RatingPoint {
  Time time;
  int64_t battles = 0;
  double rating = 0;
  double lo95 = 0;
  double hi95 = 0;
};

void add_rating_point(Sql& sql, std::string_view board, std::string_view submission_id,
                      const RatingPoint& point);

// Oldest first.
std::vector<RatingPoint> rating_history(Sql& sql, std::string_view board,
                                        std::string_view submission_id);

}  // namespace paddock::store
