#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/submission/status.h"
#include "server/store/database.h"

// Webhooks and their outbox. A message stays there until it is delivered. Its `due_at` is when to
// try next, and NULL once it has been given up.
namespace paddock::store {

struct Webhook {
  std::string id;
  std::string url;
  std::string secret;
  std::vector<submission::Status> statuses;  // that it hears of; empty for all
  Time created;
  bool is_gone = false;     // its receiver answered 410, so it gets no more messages
  std::string last_answer;  // such as "200", or what broke; empty before the first try
};

struct WebhookMessage {
  std::string id;
  std::string body;
  int attempts = 0;  // begun so far
};

struct Backlog {
  int64_t waiting = 0;
  int64_t given_up = 0;
};

void insert_webhook(Sql& sql, const Webhook& webhook);
std::vector<Webhook> list_webhooks(Sql& sql);  // oldest first
void delete_webhook(Sql& sql, std::string_view id);
void note_answer(Sql& sql, std::string_view webhook_id, std::string_view answer);

// Gives up all its messages.
void mark_gone(Sql& sql, std::string_view webhook_id);

// Makes all its messages due now, with every attempt still to come, and undoes mark_gone.
void revive_webhook(Sql& sql, std::string_view webhook_id, Time now);

// Call within a transaction, which keeps messages in order.
void queue_message(Sql& sql, std::string_view webhook_id, const WebhookMessage& message, Time now);

bool has_due_messages(Sql& sql, Time now);
Backlog backlog_of(Sql& sql, std::string_view webhook_id);

// The webhook's oldest message that is due. It counts an attempt, and is next due at `until`.
std::optional<WebhookMessage> claim_message(Sql& sql, std::string_view webhook_id, Time now,
                                            Time until);

// Without a time, the message is given up.
void postpone_message(Sql& sql, std::string_view id, std::optional<Time> due);
void delete_message(Sql& sql, std::string_view id);

}  // namespace paddock::store
