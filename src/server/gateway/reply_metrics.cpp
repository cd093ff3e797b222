#include "server/gateway/reply_metrics.h"

#include <algorithm>

#include "server/store/models/submissions.h"

namespace paddock::gateway {
namespace {

using Name = Metrics::Name;

constexpr Name kLatency{"paddock_reply_seconds", "Time to a whole reply"};
constexpr Name kFirstToken{"paddock_first_token_seconds", "Time to a reply's first token"};
constexpr Name kQueue{"paddock_queue_seconds", "Time before a worker began on a request"};
constexpr Name kPromptTokens{"paddock_prompt_tokens_total", "Prompt tokens, cached or not"};
constexpr Name kCachedTokens{"paddock_cached_tokens_total", "Prompt tokens found in the cache"};
constexpr Name kCompletionTokens{"paddock_completion_tokens_total", "Tokens of every candidate"};
constexpr Name kFailures{"paddock_reply_failures_total", "Requests that a model did not answer"};
constexpr Name kRetries{"paddock_reply_retries_total", "Requests sent to another replica"};

}  // namespace

void record_reply(Metrics& metrics, const std::string& model, const protocol::Tenant& tenant,
                  const protocol::Reply& reply, Seconds took) {
  const Metrics::Labels labels{{"model", model}};
  const double outside_worker = std::max(took.count() - reply.timings.total, 0.0);
  metrics.observe_seconds(kLatency, took.count(), labels);
  metrics.observe_seconds(kFirstToken, outside_worker + reply.timings.first_token, labels);
  metrics.observe_seconds(kQueue, outside_worker + reply.timings.queued, labels);
  metrics.count(kPromptTokens, static_cast<double>(reply.usage.prompt_tokens), labels);
  metrics.count(kCompletionTokens, static_cast<double>(reply.usage.completion_tokens), labels);
  metrics.count(kCachedTokens, static_cast<double>(reply.usage.cached_tokens),
                {{"model", model}, {"tenant", tenant.group}});
}

void record_failure(Metrics& metrics, const std::string& model, ErrorKind kind) {
  metrics.count(kFailures, 1, {{"model", model}, {"code", std::string(to_string(kind))}});
}

void record_retry(Metrics& metrics, const std::string& model) {
  metrics.count(kRetries, 1, {{"model", model}});
}

void forget_stopped_models(Metrics& metrics, store::Sql& sql) {
  metrics.forget("model", [&](const std::string& id) {
    const std::optional<submission::Status> status = store::find_status(sql, id);
    return !status || !(may_serve(*status) || status == submission::Status::Pending);
  });
}

}  // namespace paddock::gateway
