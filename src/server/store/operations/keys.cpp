#include "server/store/operations/keys.h"

#include "server/store/rows.h"

namespace paddock::store {
namespace {

const std::string kSelect =
    "SELECT id, owner, role, label, rate_limit, quota, created_at, revoked_at FROM access_keys ";

KeyRow key_in(const Row& row) {
  return {.id = row[0].text(),
          .owner = row[1].text(),
          .role = row[2].text(),
          .label = row[3].text(),
          .rate_limit = unless_null(row[4], &Value::integer),
          .quota = unless_null(row[5], &Value::integer),
          .created = row[6].time(),
          .revoked = unless_null(row[7], &Value::time)};
}

}  // namespace

void insert_key(Sql& sql, const KeyRow& key, std::string_view secret_sha256) {
  sql.run(
      "INSERT INTO access_keys (id, secret_sha256, owner, role, label, rate_limit, quota,"
      " created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
      {key.id, secret_sha256, key.owner, key.role, key.label, nullable(key.rate_limit),
       nullable(key.quota), key.created});
}

std::optional<KeyRow> find_key(Sql& sql, std::string_view secret_sha256) {
  return read_first(sql.run(kSelect + "WHERE secret_sha256 = $1", {secret_sha256}), key_in);
}

std::optional<KeyRow> find_key_by_id(Sql& sql, std::string_view id) {
  return read_first(sql.run(kSelect + "WHERE id = $1", {id}), key_in);
}

std::vector<KeyRow> list_keys(Sql& sql) {
  return read_all(sql.run(kSelect + "ORDER BY created_at, id"), key_in);
}

bool has_keys(Sql& sql) { return sql.finds("SELECT 1 FROM access_keys LIMIT 1"); }

void revoke_key(Sql& sql, std::string_view id, Time now) {
  sql.run("UPDATE access_keys SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL", {id, now});
}

}  // namespace paddock::store
