#include "store/gate_attempts.h"

namespace paddock::store {

int begin_gate_attempt(Sql& sql, std::string_view submission_id, std::string_view lineage) {
  sql.run(
      "UPDATE submissions SET gate_lineage = $2,"
      " gate_misses = CASE WHEN gate_lineage = $2 THEN gate_misses + 1 ELSE 1 END WHERE id = $1",
      {submission_id, lineage});
  const std::vector<Row> rows =
      sql.run("SELECT CAST(SUM(gate_misses) AS BIGINT) FROM submissions WHERE gate_lineage = $1",
              {lineage});
  return static_cast<int>(rows[0][0].integer());
}

void forgive_gate_attempt(Sql& sql, std::string_view submission_id) {
  sql.run("UPDATE submissions SET gate_misses = gate_misses - 1 WHERE id = $1 AND gate_misses > 0",
          {submission_id});
}

}  // namespace paddock::store
