#include "store/keys.h"

namespace paddock::store {

void insert_key(Sql& sql, const KeyRow& key, std::string_view secret_sha256) {
  sql.run(
      "INSERT INTO access_keys (id, secret_sha256, owner, role, created_at)"
      " VALUES ($1, $2, $3, $4, $5)",
      {key.id, secret_sha256, key.owner, key.role, key.created});
}

std::optional<KeyRow> find_key(Sql& sql, std::string_view secret_sha256) {
  const auto rows =
      sql.run("SELECT id, owner, role, created_at FROM access_keys WHERE secret_sha256 = $1",
              {secret_sha256});
  if (rows.empty()) return std::nullopt;
  return KeyRow{rows[0][0].text(), rows[0][1].text(), rows[0][2].text(), rows[0][3].time()};
}

bool has_keys(Sql& sql) { return sql.finds("SELECT 1 FROM access_keys LIMIT 1"); }

}  // namespace paddock::store
