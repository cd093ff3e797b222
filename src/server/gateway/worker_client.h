#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/error.h"
#include "base/net/http_client.h"
#include "domain/protocol/heartbeat.h"
#include "domain/protocol/judge.h"
#include "domain/protocol/reply.h"

namespace paddock::gateway {

// Takes the next piece of a streamed reply. Returns false to hang up.
using DeltaSink = std::function<bool(const protocol::Delta&)>;

// Is told how much memory a reply is about to take, first with 0 once the request is written out.
// It may wait, and what it throws ends the call.
using ReserveReply = std::function<void(uint64_t bytes)>;

struct CallOptions {
  std::string request_id;  // for the worker's log
  std::stop_token stop;
  Seconds stall_timeout = protocol::kStallTimeout;
  ReserveReply reserve_reply;
};

// The worker has sent nothing, not even a heartbeat, for the stall timeout.
class Stalled : public Error {
 public:
  explicit Stalled(Seconds silence)
      : Error(ErrorKind::Unavailable,
              fmt::format("its worker showed no sign of life for {:g} s", silence.count())) {}
};

// Calls one worker. It is cheap to make, and any number of threads may use it at once.
//
// A failure that the worker reports is thrown with the worker's kind and message. A worker that
// cannot be reached, breaks off or refuses the key is Unavailable, and so is a call that is
// stopped. A call may take any time, as long as the worker gets on.
class WorkerClient {
 public:
  // `http` must outlive this.
  WorkerClient(const http::Client& http, std::string url, std::string key);

  // Both ignore request.stream.
  protocol::Reply reply(const protocol::ReplyRequest& request,
                        const CallOptions& options = {}) const;

  // Gives nothing if `on_delta` hung up. What that throws comes out of here.
  std::optional<protocol::Reply> stream(const protocol::ReplyRequest& request,
                                        const DeltaSink& on_delta,
                                        const CallOptions& options = {}) const;

  protocol::Judgement judge(const protocol::JudgeRequest& request,
                            const CallOptions& options = {}) const;

 private:
  // Takes the answer, or each event of a streamed one. Returns false to hang up.
  using OnAnswer = std::function<bool(std::string_view json)>;

  void post(std::string_view route, Json body, const protocol::Tenant& tenant,
            const CallOptions& options, const OnAnswer& on_answer) const;
  std::optional<protocol::Reply> ask(const protocol::ReplyRequest& request, bool streams,
                                     const DeltaSink& on_delta, const CallOptions& options) const;

  const http::Client& http_;
  std::string url_;
  std::string key_;
};

}  // namespace paddock::gateway
