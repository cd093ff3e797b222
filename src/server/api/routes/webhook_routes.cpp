#include <nlohmann/json.hpp>

#include "server/api/routes.h"
#include "server/lifecycle/webhooks.h"

namespace paddock::api {
namespace {

using store::Webhook;

http::Reply list_webhooks(Platform& platform, http::Call&, const Caller&) {
  Json webhooks = Json::object();
  for (const Webhook& webhook : store::list_webhooks(*platform.database)) {
    webhooks[webhook.id] = lifecycle::describe_webhook(*platform.database, webhook);
  }
  return http::json_reply(webhooks);
}

http::Reply add(Platform& platform, http::Call& call, const Caller& caller) {
  const Webhook webhook = lifecycle::read_webhook(call.json(), platform.clock.now());
  store::insert_webhook(*platform.database, webhook);
  log::info("{} added {}", caller.owner, webhook.id);
  Json body = lifecycle::describe_webhook(*platform.database, webhook);
  body["secret"] = webhook.secret;
  return secret_reply(body);
}

// A route that acts on the webhook in its path, and replies with what that leaves.
Route action(std::string method, const std::string& ending, std::string summary,
             void (*act)(store::Sql&, Webhook&, Time)) {
  const auto handle = [act](Platform& platform, http::Call& call, const Caller&) {
    Json body;
    platform.database->transact([&](store::Sql& sql) {
      Webhook webhook = lifecycle::get_webhook(sql, call.parameter("webhook_id"));
      act(sql, webhook, platform.clock.now());
      body = lifecycle::describe_webhook(sql, webhook);
    });
    platform.webhooks.wake();
    return http::json_reply(body);
  };
  return {std::move(method),
          "/webhooks/{webhook_id}" + ending,
          Action::Administer,
          std::move(summary),
          "",
          "Webhook",
          handle};
}

}  // namespace

std::vector<Route> webhook_routes() {
  return {
      {"GET", "/webhooks", Action::Administer, "List webhooks, without their secrets", "",
       "WebhookListing", list_webhooks},
      {"POST", "/webhooks", Action::Administer, "Add a webhook, whose secret is shown this once",
       "WebhookRequest", "Webhook", add},
      action("POST", "/test", "Send a test message",
             [](store::Sql& sql, Webhook& webhook, Time now) {
               lifecycle::queue_test_message(sql, webhook, now);
             }),
      action("POST", "/retry", "Enable a webhook, and send now all that it has not taken",
             [](store::Sql& sql, Webhook& webhook, Time now) {
               store::revive_webhook(sql, webhook.id, now);
               webhook.is_gone = false;
             }),
      action(
          "DELETE", "", "Remove a webhook and its messages",
          [](store::Sql& sql, Webhook& webhook, Time) { store::delete_webhook(sql, webhook.id); }),
  };
}

}  // namespace paddock::api
