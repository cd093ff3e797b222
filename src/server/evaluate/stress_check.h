#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/json/json.h"
#include "domain/protocol/reply.h"
#include "domain/stats/percentiles.h"

// Whether a freshly deployed model answers, and how fast.
namespace paddock::evaluate {

// Sends one request to the model under test. It is called from several threads at once.
using Ask = std::function<protocol::Reply(const protocol::ReplyRequest&)>;

struct StressOptions {
  int serial_requests = 5;
  int burst_requests = 4;

  // Runs on the caller's thread, before the first request and as they end. What it throws comes
  // out of stress_check.
  std::function<void(int done, int total)> on_progress;
};

struct Round {
  int requests = 0;
  int failed = 0;
  std::optional<stats::Summary> seconds;  // of the requests that did not fail
  int64_t longest_prompt = 0;             // in tokens
};

struct StressReport {
  // In the order they run. Those after a failure have no requests.
  Round serial;
  Round burst;
  Round full_length;
  Round non_ascii;

  std::string sample_message;
  std::string sample_reply;
  std::vector<std::string> warnings;

  // The first fault. It has the kind that `ask` threw, or is Invalid for an unhealthy reply.
  std::optional<Error> failure;
};

// `settings` holds the submission's formatters and parameters; its input is ignored.
StressReport stress_check(const Ask& ask, const protocol::ReplyRequest& settings,
                          const StressOptions& options = {});

// The card's `stress`: {requests, failed, mean, percentiles, prompt_tokens} of the serial round,
// and the same under `burst`, `full_length` and `non_ascii`.
Json to_json(const StressReport& report);

}  // namespace paddock::evaluate
