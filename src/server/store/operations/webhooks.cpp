#include "server/store/operations/webhooks.h"

#include "base/strings.h"
#include "server/store/rows.h"

namespace paddock::store {

void insert_webhook(Sql& sql, const Webhook& webhook) {
  std::string statuses;
  for (const submission::Status status : webhook.statuses) {
    statuses.append(to_string(status)).push_back(' ');
  }
  sql.run(
      "INSERT INTO webhooks (id, url, secret, statuses, created_at, is_gone, last_answer)"
      " VALUES ($1, $2, $3, $4, $5, 0, '')",
      {webhook.id, webhook.url, webhook.secret, statuses, webhook.created});
}

std::vector<Webhook> list_webhooks(Sql& sql) {
  std::vector<Webhook> webhooks;
  for (const Row& row : sql.run("SELECT id, url, secret, statuses, created_at, is_gone, last_answer"
                                " FROM webhooks ORDER BY created_at, id")) {
    Webhook& webhook = webhooks.emplace_back(Webhook{.id = row[0].text(),
                                                     .url = row[1].text(),
                                                     .secret = row[2].text(),
                                                     .created = row[4].time(),
                                                     .is_gone = row[5].integer() != 0,
                                                     .last_answer = row[6].text()});
    for (const std::string_view name : split(row[3].text(), ' ')) {
      if (const auto status = submission::parse_status(name)) webhook.statuses.push_back(*status);
    }
  }
  return webhooks;
}

void delete_webhook(Sql& sql, std::string_view id) {
  sql.run("DELETE FROM webhook_messages WHERE webhook_id = $1", {id});
  sql.run("DELETE FROM webhooks WHERE id = $1", {id});
}

void note_answer(Sql& sql, std::string_view webhook_id, std::string_view answer) {
  sql.run("UPDATE webhooks SET last_answer = $2 WHERE id = $1", {webhook_id, answer});
}

void mark_gone(Sql& sql, std::string_view webhook_id) {
  sql.run("UPDATE webhooks SET is_gone = 1 WHERE id = $1", {webhook_id});
  sql.run("UPDATE webhook_messages SET due_at = NULL WHERE webhook_id = $1", {webhook_id});
}

void revive_webhook(Sql& sql, std::string_view webhook_id, Time now) {
  sql.run("UPDATE webhooks SET is_gone = 0 WHERE id = $1", {webhook_id});
  sql.run("UPDATE webhook_messages SET due_at = $2, attempts = 0 WHERE webhook_id = $1",
          {webhook_id, now});
}

void queue_message(Sql& sql, std::string_view webhook_id, const WebhookMessage& message, Time now) {
  sql.run(
      "INSERT INTO webhook_messages (id, webhook_id, place, body, attempts, due_at) VALUES ($1, $2,"
      " (SELECT COALESCE(MAX(place), 0) + 1 FROM webhook_messages WHERE webhook_id = $2),"
      " $3, 0, $4)",
      {message.id, webhook_id, message.body, now});
}

bool has_due_messages(Sql& sql, Time now) {
  return sql.finds("SELECT 1 FROM webhook_messages WHERE due_at <= $1 LIMIT 1", {now});
}

Backlog backlog_of(Sql& sql, std::string_view webhook_id) {
  const Row counts =
      sql.run("SELECT COUNT(due_at), COUNT(*) FROM webhook_messages WHERE webhook_id = $1",
              {webhook_id})[0];
  return {counts[0].integer(), counts[1].integer() - counts[0].integer()};
}

std::optional<WebhookMessage> claim_message(Sql& sql, std::string_view webhook_id, Time now,
                                            Time until) {
  const auto rows = sql.run(
      "UPDATE webhook_messages SET attempts = attempts + 1, due_at = $3 WHERE due_at <= $2 AND id ="
      " (SELECT id FROM webhook_messages WHERE webhook_id = $1 AND due_at <= $2"
      " ORDER BY place LIMIT 1) RETURNING id, body, attempts",
      {webhook_id, now, until});
  if (rows.empty()) return std::nullopt;
  return WebhookMessage{rows[0][0].text(), rows[0][1].text(),
                        static_cast<int>(rows[0][2].integer())};
}

void postpone_message(Sql& sql, std::string_view id, std::optional<Time> due) {
  sql.run("UPDATE webhook_messages SET due_at = $2 WHERE id = $1", {id, nullable(due)});
}

void delete_message(Sql& sql, std::string_view id) {
  sql.run("DELETE FROM webhook_messages WHERE id = $1", {id});
}

}  // namespace paddock::store
