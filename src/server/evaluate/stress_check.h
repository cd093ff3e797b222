#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "domain/protocol/reply.h"
#include "domain/submission/results.h"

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

struct StressReport : submission::StressResult {
  std::string sample_message;
  std::string sample_reply;

  // The first fault. It has the kind that `ask` threw, or is Invalid for an unhealthy reply.
  std::optional<Error> failure;
};

// `settings` holds the submission's formatters and parameters; its input is ignored.
StressReport stress_check(const Ask& ask, const protocol::ReplyRequest& settings,
                          const StressOptions& options = {});

}  // namespace paddock::evaluate
