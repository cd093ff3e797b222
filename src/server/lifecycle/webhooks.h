#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/lifecycle/transition.h"
#include "server/store/operations/webhooks.h"

// Tells other systems of changes of status, as Standard Webhooks (standardwebhooks.com) lays down.
namespace paddock::lifecycle {

// Reads {url, statuses?}, and makes up an id and a secret. Throws Invalid, listing every fault.
store::Webhook read_webhook(const Json& request, Time now);

store::Webhook get_webhook(store::Sql& sql, std::string_view id);  // throws NotFound

// Without its secret, or the parts of its URL that may be one.
Json describe_webhook(store::Sql& sql, const store::Webhook& webhook);

// Queues a message about the submission's present status for each webhook that wants it. Call it in
// the transaction that set the status, after its log line. A new submission has no `previous`.
void announce_status(store::Sql& sql, std::string_view submission_id,
                     std::optional<submission::Status> previous, const Cause& cause, Time now);

void queue_test_message(store::Sql& sql, const store::Webhook& webhook, Time now);

// The value of the header webhook-signature.
std::string sign_message(std::string_view secret, const store::WebhookMessage& message,
                         int64_t unix_seconds);

}  // namespace paddock::lifecycle
