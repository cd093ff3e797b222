#include "server/store/operations/jobs.h"

#include <algorithm>

namespace paddock::store {
namespace {

// After the owner's other jobs, and otherwise in the round that is being served.
int64_t next_turn(Sql& sql, std::string_view submission_id) {
  const Row turns = sql.run(
      "SELECT COALESCE(MIN(turn), 0), COALESCE(MAX(CASE WHEN owner ="
      " (SELECT owner FROM submissions WHERE id = $1) THEN turn + 1 END), 0)"
      " FROM jobs JOIN submissions ON id = submission_id WHERE free_at IS NOT NULL",
      {submission_id})[0];
  return std::max(turns[0].integer(), turns[1].integer());
}

}  // namespace

void queue_job(Sql& sql, std::string_view submission_id, std::string_view hub_token, Time now) {
  sql.run(
      "INSERT INTO jobs (submission_id, token, attempts, free_at, hub_token, queued_at, first_line,"
      " turn) VALUES ($1, 0, 0, $2, $3, $2, (SELECT COUNT(*) FROM logs WHERE submission_id = $1), "
      "$4)"
      " ON CONFLICT (submission_id) DO UPDATE SET token = jobs.token + 1, attempts = 0,"
      " free_at = $2, hub_token = $3, queued_at = $2, first_line = excluded.first_line, turn = $4",
      {submission_id, now, hub_token, next_turn(sql, submission_id)});
}

void end_job(Sql& sql, std::string_view submission_id) {
  sql.run(
      "UPDATE jobs SET token = token + 1, free_at = NULL, hub_token = '' WHERE submission_id = $1",
      {submission_id});
}

bool has_job(Sql& sql, std::string_view submission_id) {
  return sql.finds("SELECT 1 FROM jobs WHERE submission_id = $1 AND free_at IS NOT NULL",
                   {submission_id});
}

std::vector<QueuedJob> list_jobs(Sql& sql) {
  std::vector<QueuedJob> jobs;
  for (const Row& row :
       sql.run("SELECT submission_id, attempts, queued_at, free_at FROM jobs"
               " WHERE free_at IS NOT NULL ORDER BY turn, queued_at, submission_id")) {
    jobs.push_back(
        {row[0].text(), static_cast<int>(row[1].integer()), row[2].time(), row[3].time()});
  }
  return jobs;
}

bool job_has_logged(Sql& sql, std::string_view submission_id, std::string_view entry) {
  return sql.finds(
      "SELECT 1 FROM logs JOIN jobs USING (submission_id)"
      " WHERE submission_id = $1 AND line >= first_line AND entry = $2",
      {submission_id, entry});
}

std::vector<std::string> free_jobs(Sql& sql, Time now) {
  return sql.texts(
      "SELECT submission_id FROM jobs WHERE free_at <= $1 ORDER BY turn, queued_at, submission_id",
      {now});
}

std::optional<JobClaim> claim_job(Sql& sql, std::string_view submission_id, Time now, Time until) {
  const auto rows = sql.run(
      "UPDATE jobs SET token = token + 1, attempts = attempts + 1, free_at = $3"
      " WHERE submission_id = $1 AND free_at <= $2 RETURNING token, attempts, hub_token",
      {submission_id, now, until});
  if (rows.empty()) return std::nullopt;
  return JobClaim{.submission_id = std::string(submission_id),
                  .token = rows[0][0].integer(),
                  .attempt = static_cast<int>(rows[0][1].integer()),
                  .hub_token = rows[0][2].text()};
}

void reset_attempts(Sql& sql, const JobClaim& claim) {
  sql.run("UPDATE jobs SET attempts = 1 WHERE submission_id = $1 AND token = $2",
          {claim.submission_id, claim.token});
}

bool holds_job(Sql& sql, const JobClaim& claim) {
  return sql.finds("SELECT 1 FROM jobs WHERE submission_id = $1 AND token = $2",
                   {claim.submission_id, claim.token});
}

bool extend_lease(Sql& sql, const JobClaim& claim, Time until) {
  return sql.finds(
      "UPDATE jobs SET free_at = $3 WHERE submission_id = $1 AND token = $2 RETURNING token",
      {claim.submission_id, claim.token, until});
}

bool release_job(Sql& sql, const JobClaim& claim, Time free_at, int attempts_used) {
  return sql.finds(
      "UPDATE jobs SET token = token + 1, free_at = $3, attempts = $4"
      " WHERE submission_id = $1 AND token = $2 RETURNING token",
      {claim.submission_id, claim.token, free_at, attempts_used});
}

}  // namespace paddock::store
