#include "server/store/operations/sessions.h"

#include "server/store/rows.h"

namespace paddock::store {

void insert_session(Sql& sql, std::string_view token_sha256, const SessionRow& session) {
  sql.run(
      "INSERT INTO sessions (token_sha256, key_id, voter_id, expires_at) VALUES ($1, $2, $3, $4)",
      {token_sha256, session.key_id, nullable(session.voter_id), session.expires});
}

std::optional<SessionRow> find_session(Sql& sql, std::string_view token_sha256, Time now) {
  const auto rows = sql.run(
      "SELECT key_id, voter_id, expires_at FROM sessions"
      " WHERE token_sha256 = $1 AND expires_at > $2",
      {token_sha256, now});
  if (rows.empty()) return std::nullopt;
  const Row& row = rows[0];
  return SessionRow{.key_id = row[0].text(),
                    .voter_id = unless_null(row[1], &Value::text),
                    .expires = row[2].time()};
}

void end_session(Sql& sql, std::string_view token_sha256, Time now) {
  sql.run("UPDATE sessions SET expires_at = $2 WHERE token_sha256 = $1", {token_sha256, now});
}

int count_voters(Sql& sql, std::string_view key_id) {
  sql.run("UPDATE access_keys SET quota = quota WHERE id = $1", {key_id});  // locks the row
  return static_cast<int>(
      sql.run("SELECT COUNT(*) FROM sessions WHERE key_id = $1", {key_id})[0][0].integer());
}

void insert_sign_in_link(Sql& sql, std::string_view token_sha256, std::string_view key_id,
                         Time expires) {
  sql.run("INSERT INTO sign_in_links (token_sha256, key_id, expires_at) VALUES ($1, $2, $3)",
          {token_sha256, key_id, expires});
}

std::optional<std::string> take_sign_in_link(Sql& sql, std::string_view token_sha256, Time now) {
  return first_text(sql.run(
      "DELETE FROM sign_in_links WHERE token_sha256 = $1 AND expires_at > $2 RETURNING key_id",
      {token_sha256, now}));
}

void remove_expired_sessions(Sql& sql, Time now) {
  sql.run("DELETE FROM sign_in_links WHERE expires_at <= $1", {now});
  sql.run("DELETE FROM sessions WHERE expires_at <= $1 AND voter_id IS NULL", {now});
}

}  // namespace paddock::store
