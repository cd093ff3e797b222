#include "server/store/models/holdings.h"

namespace paddock::store {

void hold(Sql& sql, std::string_view submission_id, std::string_view item) {
  sql.run("INSERT INTO holdings (submission_id, item) VALUES ($1, $2) ON CONFLICT DO NOTHING",
          {submission_id, item});
}

bool is_held(Sql& sql, std::string_view item) {
  return sql.finds("SELECT 1 FROM holdings WHERE item = $1 LIMIT 1", {item});
}

std::vector<std::string> held_by(Sql& sql, std::string_view submission_id) {
  return sql.texts("SELECT item FROM holdings WHERE submission_id = $1", {submission_id});
}

std::vector<std::string> holders_of(Sql& sql, std::string_view item) {
  return sql.texts(
      "SELECT id FROM holdings JOIN submissions ON id = submission_id WHERE item = $1"
      " ORDER BY created_at DESC, id DESC",
      {item});
}

std::vector<std::string> let_go(Sql& sql, std::string_view submission_id) {
  return sql.texts("DELETE FROM holdings WHERE submission_id = $1 RETURNING item", {submission_id});
}

}  // namespace paddock::store
