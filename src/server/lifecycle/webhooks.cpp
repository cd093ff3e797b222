#include "server/lifecycle/webhooks.h"

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/crypto/hmac.h"
#include "base/encoding/base64.h"
#include "base/json/field_reader.h"
#include "base/json/json_values.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "server/store/models/submissions.h"

namespace paddock::lifecycle {
namespace {

using submission::Status;

constexpr std::string_view kSecretPrefix = "whsec_";
constexpr size_t kMaxUrl = 2000;
constexpr size_t kMaxReason = 4000;

void check_url(FieldReader& fields, const std::string& url) {
  const auto is_blank = [](unsigned char letter) { return letter <= ' '; };
  if (url.size() > kMaxUrl || std::ranges::any_of(url, is_blank)) {
    return fields.complain("url", fmt::format("must be up to {} bytes, without spaces", kMaxUrl));
  }
  try {
    parse_url(url);
  } catch (const Error& error) {
    fields.complain("url", error.what());
  }
}

void queue(store::Sql& sql, const store::Webhook& webhook, std::string_view type, const Json& data,
           Time now) {
  const Json body{{"type", type}, {"timestamp", format_timestamp(now)}, {"data", data}};
  store::queue_message(sql, webhook.id, {"msg_" + random_hex(12), dump_json(body)}, now);
}

}  // namespace

store::Webhook read_webhook(const Json& request, Time now) {
  store::Webhook webhook{.id = "hook_" + random_hex(6),
                         .secret = std::string(kSecretPrefix) + encode_base64(random_hex(24)),
                         .created = now};
  Problems problems;
  FieldReader fields(request, problems);
  if (fields.require("url", webhook.url)) check_url(fields, webhook.url);
  std::vector<std::string> names;
  fields.read("statuses", names);
  for (const std::string& name : names) {
    const std::optional<Status> status = submission::parse_status(name);
    if (!status) {
      fields.complain("statuses", fmt::format("'{}' is none of pending, deployed, protected, "
                                              "inactive, torndown and failed",
                                              excerpt(name)));
    } else if (!std::ranges::contains(webhook.statuses, *status)) {
      webhook.statuses.push_back(*status);
    }
  }
  fields.refuse_unknown();
  problems.raise("webhook");
  return webhook;
}

store::Webhook get_webhook(store::Sql& sql, std::string_view id) {
  for (store::Webhook& webhook : store::list_webhooks(sql)) {
    if (webhook.id == id) return std::move(webhook);
  }
  fail(ErrorKind::NotFound, "there is no webhook '{}'; `paddock webhooks` lists them", excerpt(id));
}

Json describe_webhook(store::Sql& sql, const store::Webhook& webhook) {
  Json statuses = Json::array();
  for (const Status status : webhook.statuses) statuses.push_back(to_string(status));
  const store::Backlog backlog = store::backlog_of(sql, webhook.id);
  return {{"webhook_id", webhook.id},     {"url", displayable_url(webhook.url)},
          {"statuses", statuses},         {"created_at", format_timestamp(webhook.created)},
          {"enabled", !webhook.is_gone},  {"waiting", backlog.waiting},
          {"given_up", backlog.given_up}, {"last_answer", text_or_null(webhook.last_answer)}};
}

void announce_status(store::Sql& sql, std::string_view submission_id,
                     std::optional<Status> previous, const Cause& cause, Time now) {
  const std::vector<store::Webhook> webhooks = store::list_webhooks(sql);
  if (webhooks.empty()) return;
  const submission::Record record = store::find_submission(sql, submission_id).value();
  const Json data{{"submission_id", record.id},
                  {"model_name", record.display_name()},
                  {"developer_uid", record.owner.name},
                  {"status", to_string(record.status)},
                  {"previous_status", previous ? Json(to_string(*previous)) : Json()},
                  {"actor", cause.actor},
                  {"reason", text_or_null(excerpt(cause.reason, kMaxReason))},
                  {"figures", cause.figures},
                  {"sequence", store::read_logs(sql, record.id).size()}};
  for (const store::Webhook& webhook : webhooks) {
    const bool wants_it =
        webhook.statuses.empty() || std::ranges::contains(webhook.statuses, record.status);
    if (!wants_it || webhook.is_gone) continue;
    queue(sql, webhook, fmt::format("submission.{}", to_string(record.status)), data, now);
  }
}

void queue_test_message(store::Sql& sql, const store::Webhook& webhook, Time now) {
  queue(sql, webhook, "webhook.test", {{"webhook_id", webhook.id}}, now);
}

std::string sign_message(std::string_view secret, const store::WebhookMessage& message,
                         int64_t unix_seconds) {
  const std::string key = decode_base64(secret.substr(kSecretPrefix.size())).value();
  const std::string content = fmt::format("{}.{}.{}", message.id, unix_seconds, message.body);
  return "v1," + encode_base64(hmac_sha256(key, content));
}

}  // namespace paddock::lifecycle
