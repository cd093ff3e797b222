#include "server/store/models/gate_attempts.h"

namespace paddock::store {

// `gate_open_job` identifies the job whose miss was counted last, until that miss is withdrawn. A
// job is identified by the number of its first line in the submission's log.
int begin_gate_attempt(Sql& sql, std::string_view submission_id, std::string_view lineage) {
  sql.run(
      "UPDATE submissions SET gate_lineage = $2, gate_misses = 0, gate_attempt = 0,"
      " gate_open_job = NULL WHERE id = $1 AND gate_lineage <> $2",
      {submission_id, lineage});
  const Row row = sql.run(
      "SELECT gate_attempt, gate_open_job,"
      " COALESCE((SELECT first_line FROM jobs WHERE submission_id = $1), 0),"
      " (SELECT CAST(SUM(gate_misses) AS BIGINT) FROM submissions WHERE gate_lineage = $2)"
      " FROM submissions WHERE id = $1",
      {submission_id, lineage})[0];
  const int64_t last = row[0].integer();
  const bool is_open = !row[1].is_null();
  if (is_open && row[1].integer() == row[2].integer()) return static_cast<int>(last);
  const int64_t attempt = !is_open && last > 0 ? last : row[3].integer() + 1;
  sql.run(
      "UPDATE submissions SET gate_misses = gate_misses + 1, gate_attempt = $2, gate_open_job = $3"
      " WHERE id = $1",
      {submission_id, attempt, row[2]});
  return static_cast<int>(attempt);
}

void pass_gate_attempt(Sql& sql, std::string_view submission_id) {
  sql.run(
      "UPDATE submissions SET gate_misses = gate_misses - 1, gate_open_job = NULL"
      " WHERE id = $1 AND gate_open_job IS NOT NULL",
      {submission_id});
}

void void_gate_attempt(Sql& sql, std::string_view submission_id) {
  sql.run("UPDATE submissions SET gate_attempt = 0 WHERE id = $1", {submission_id});
  pass_gate_attempt(sql, submission_id);
}

}  // namespace paddock::store
