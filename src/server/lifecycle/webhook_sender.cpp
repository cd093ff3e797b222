#include "server/lifecycle/webhook_sender.h"

#include <algorithm>
#include <array>
#include <future>
#include <random>

#include "base/log.h"
#include "base/strings.h"
#include "server/lifecycle/webhooks.h"

namespace paddock::lifecycle {
namespace {

using namespace std::chrono_literals;

constexpr Seconds kOutboxPollInterval{0.5};
constexpr Seconds kLastRound{3};
constexpr std::chrono::seconds kTimeout = 15s;
constexpr auto kWaits = std::to_array<Seconds>({5s, 1min, 5min, 30min, 2h, 5h, 10h, 14h, 20h, 24h});

struct Outcome {
  http::Response response;  // its status is 0 if the exchange broke
  std::string words;
};

Outcome post(const http::Client& http, const store::Webhook& webhook,
             const store::WebhookMessage& message, Time now, const std::stop_token& stop) try {
  const int64_t seconds = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
  const http::Request request{
      .method = "POST",
      .url = webhook.url,
      .headers = {{"Content-Type", "application/json"},
                  {"webhook-id", message.id},
                  {"webhook-timestamp", std::to_string(seconds)},
                  {"webhook-signature", sign_message(webhook.secret, message, seconds)}},
      .body = message.body,
      .total_timeout = kTimeout,
      .stop = stop};
  const http::Receiver head_alone{.on_head = [](const http::Response&) { return true; },
                                  .on_data = [](std::string_view) { return false; }};
  const http::Response response = http.stream(request, head_alone);
  return {response, std::to_string(response.status)};
} catch (const Error& error) {
  return {.words = error.what()};
}

// Nothing after the last attempt. The jitter keeps messages that failed together apart.
std::optional<Time> next_try(int attempts, const http::Response& response, Time now) {
  if (std::cmp_greater(attempts, kWaits.size())) return std::nullopt;
  std::random_device random;
  const Seconds usual = kWaits.at(attempts - 1) * std::uniform_real_distribution(1.0, 1.1)(random);
  const Seconds asked(parse_integer(response.header("Retry-After").value_or("")).value_or(0));
  return after(now, std::max(usual, std::min(asked, kWaits.back())));
}

// It stops at a failure, so that a dead receiver costs one timeout a round.
void deliver_to(const store::Webhook& webhook, store::Database& database, const Clock& clock,
                const http::Client& http, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Time now = clock.now();
    const auto message = store::claim_message(database, webhook.id, now, now + 2 * kTimeout);
    if (!message) return;
    const Outcome answer = post(http, webhook, *message, now, stop);
    database.transact([&](store::Sql& sql) {
      store::note_answer(sql, webhook.id, answer.words);
      if (answer.response.ok()) return store::delete_message(sql, message->id);
      if (answer.response.status == 410) return store::mark_gone(sql, webhook.id);
      store::postpone_message(sql, message->id,
                              next_try(message->attempts, answer.response, clock.now()));
    });
    if (answer.response.ok()) continue;
    return log::warning("{} did not take {} at attempt {}: {}", webhook.id, message->id,
                        message->attempts, answer.words);
  }
}

}  // namespace

void deliver_due_messages(store::Database& database, const Clock& clock, const http::Client& http,
                          const std::stop_token& stop) {
  std::vector<std::future<void>> deliveries;
  for (const store::Webhook& webhook : store::list_webhooks(database)) {
    deliveries.push_back(std::async(
        std::launch::async, [&, webhook] { deliver_to(webhook, database, clock, http, stop); }));
  }
  for (std::future<void>& delivery : deliveries) delivery.get();
}

WebhookSender::WebhookSender(store::Database& database, const Clock& clock, Leadership& leadership)
    : database_(database),
      clock_(clock),
      leadership_(leadership),
      loop_("sending webhooks", kOutboxPollInterval, [this] { send_round(); }) {}

WebhookSender::~WebhookSender() {
  const std::jthread timer([this](const std::stop_token& finished) {
    if (sleep_for(kLastRound, finished)) stop_.request_stop();
  });
  loop_.stop();
  try {
    send_round();
  } catch (const std::exception& error) {
    log::warning("webhook messages are left for the next server: {}", error.what());
  }
}

void WebhookSender::send_round() {
  if (!store::has_due_messages(database_, clock_.now())) return;
  leadership_.lead([this] { deliver_due_messages(database_, clock_, http_, stop_.get_token()); });
}

}  // namespace paddock::lifecycle
