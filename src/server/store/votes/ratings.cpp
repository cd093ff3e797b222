#include "server/store/votes/ratings.h"

namespace paddock::store {

bool save_snapshot(Sql& sql, std::string_view board, int64_t last_vote, std::string_view snapshot) {
  return sql.finds(
      "INSERT INTO rating_snapshots (board, version, last_vote, snapshot) VALUES ($1, 1, $2, $3)"
      " ON CONFLICT (board) DO UPDATE SET version = rating_snapshots.version + 1,"
      " last_vote = excluded.last_vote, snapshot = excluded.snapshot"
      " WHERE rating_snapshots.last_vote <= excluded.last_vote RETURNING version",
      {board, last_vote, snapshot});
}

std::optional<StoredSnapshot> newer_snapshot(Sql& sql, std::string_view board, int64_t version) {
  const auto rows =
      sql.run("SELECT version, snapshot FROM rating_snapshots WHERE board = $1 AND version <> $2",
              {board, version});
  if (rows.empty()) return std::nullopt;
  return StoredSnapshot{rows[0][0].integer(), rows[0][1].text()};
}

void add_rating_point(Sql& sql, std::string_view board, std::string_view submission_id,
                      const RatingPoint& point) {
  sql.run(
      "INSERT INTO rating_history (board, submission_id, battles, fitted_at, rating, lo95, hi95)"
      " VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
      {board, submission_id, point.battles, point.time, point.rating, point.lo95, point.hi95});
}

std::vector<RatingPoint> rating_history(Sql& sql, std::string_view board,
                                        std::string_view submission_id) {
  std::vector<RatingPoint> points;
  for (const Row& row :
       sql.run("SELECT fitted_at, battles, rating, lo95, hi95 FROM rating_history"
               " WHERE board = $1 AND submission_id = $2 ORDER BY fitted_at, battles",
               {board, submission_id})) {
    points.push_back(
        {row[0].time(), row[1].integer(), row[2].real(), row[3].real(), row[4].real()});
  }
  return points;
}

}  // namespace paddock::store
