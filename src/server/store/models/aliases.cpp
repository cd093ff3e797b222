#include "server/store/models/aliases.h"

namespace paddock::store {

void push_alias_target(Sql& sql, std::string_view name, const AliasTarget& target) {
  sql.run(
      "INSERT INTO alias_targets (name, step, submission_id, set_by, set_at)"
      " VALUES ($1, (SELECT COUNT(*) FROM alias_targets WHERE name = $1), $2, $3, $4)",
      {name, target.submission_id, target.set_by, target.set_at});
}

void pop_alias_target(Sql& sql, std::string_view name) {
  sql.run(
      "DELETE FROM alias_targets"
      " WHERE name = $1 AND step = (SELECT MAX(step) FROM alias_targets WHERE name = $1)",
      {name});
}

void delete_alias(Sql& sql, std::string_view name) {
  sql.run("DELETE FROM alias_targets WHERE name = $1", {name});
}

std::vector<AliasTarget> alias_targets(Sql& sql, std::string_view name, int max) {
  std::vector<AliasTarget> targets;
  for (const Row& row : sql.run("SELECT submission_id, set_by, set_at FROM alias_targets"
                                " WHERE name = $1 ORDER BY step DESC LIMIT $2",
                                {name, max})) {
    targets.push_back({row[0].text(), row[1].text(), row[2].time()});
  }
  return targets;
}

std::vector<std::string> alias_names(Sql& sql) {
  return sql.texts("SELECT DISTINCT name FROM alias_targets ORDER BY name");
}

std::vector<std::string> aliases_of(Sql& sql, std::string_view submission_id) {
  return sql.texts(
      "SELECT name FROM alias_targets AS candidate WHERE submission_id = $1"
      " AND step = (SELECT MAX(step) FROM alias_targets WHERE name = candidate.name) ORDER BY name",
      {submission_id});
}

}  // namespace paddock::store
