#include "worker/routes/heartbeat.h"

#include <nlohmann/json.hpp>

#include <future>
#include <mutex>

#include "domain/protocol/errors.h"
#include "domain/protocol/event_stream.h"
#include "domain/protocol/heartbeat.h"

namespace paddock::worker {
namespace {

template <typename Result>
bool is_ready_in_time(const std::future<Result>& pending) {
  return pending.wait_for(protocol::kHeartbeatInterval) == std::future_status::ready;
}

void stream_to_client(Service& service, std::future<http::Reply>& pending,
                      const http::Send& unlocked_send) {
  std::mutex mutex;
  const http::Send send = [&](std::string_view bytes) {
    const std::scoped_lock lock(mutex);
    return unlocked_send(bytes);
  };
  const auto beat_until = [&](auto&& future) {
    while (!is_ready_in_time(future)) {
      if (!service.is_stuck()) send(protocol::kHeartbeat);
    }
    return future.get();
  };
  try {
    const http::Reply reply = beat_until(pending);
    if (reply.stream) {
      beat_until(std::async(std::launch::async, [&] { reply.stream(send); }));
    } else {
      send(fmt::format("data: {}\n\n", reply.body));
    }
  } catch (const std::exception& error) {
    send(protocol::encode_event(protocol::error_body(kind_of(error), error.what())));
  }
}

}  // namespace

http::Reply with_heartbeats(Service& service, const http::Call& call,
                            std::function<http::Reply()> answer) {
  if (!call.header(protocol::kHeartbeatHeader)) return answer();
  std::future<http::Reply> pending = std::async(std::launch::async, std::move(answer));
  // Waits briefly before sending headers, so that a quick refusal keeps its HTTP status.
  if (is_ready_in_time(pending)) {
    http::Reply reply = pending.get();
    if (!reply.stream) return reply;
    std::promise<http::Reply> made;
    pending = made.get_future();
    made.set_value(std::move(reply));
  }
  return http::event_stream_reply(
      [&service, shared = std::make_shared<std::future<http::Reply>>(std::move(pending))](
          const http::Send& send) { stream_to_client(service, *shared, send); });
}

}  // namespace paddock::worker
