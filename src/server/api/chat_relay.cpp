#include "server/api/chat_relay.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/net/request_memory.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/event_stream.h"
#include "server/api/background_call.h"
#include "server/gateway/scored_settings.h"

namespace paddock::api {
namespace {

using protocol::ReplyRequest;

// A question to the gateway that is under way.
class Asking {
 public:
  Asking(platform::Platform& platform, http::Call& call, Addressee addressee, ChatDialect& dialect)
      : call_(call),
        addressee_(std::move(addressee)),
        read_(std::move(dialect.read)),
        background_(call, [this, &platform, &call, streams = dialect.streams, id = call.id()](
                              const auto& emit, const auto& stop) {
          gateway::Question question{.make_request = std::bind_front(&Asking::make_request, this),
                                     .request_id = id,
                                     .stop = stop,
                                     .tenant = addressee_.tenant};
          question.reserve_reply = std::bind_front(http::reserve_reply, std::ref(call));
          if (streams) {
            question.on_delta = [&](const protocol::Delta& delta) {
              emit(delta);
              return true;
            };
          }
          emit(platform.gateway.ask(addressee_.target, question).value());
        }) {}

  ChatEvent next() {
    experiments::ExperimentTurn* turn = addressee_.turn.get();
    ChatEvent event = background_.next([turn] {
      if (turn != nullptr) turn->on_wait();
    });
    auto* answer = std::get_if<gateway::Answer>(&event);
    if (answer != nullptr && addressee_.keeps_scored_settings) {
      gateway::drop_unscored_candidates(answer->reply, wanted_);
    }
    if (turn != nullptr) {
      answer != nullptr ? turn->on_reply(answer->reply)
                        : turn->on_delta(std::get<protocol::Delta>(event));
    }
    return event;
  }

  // For a stream that ends before its answer.
  void break_off(bool has_failed) const {
    if (!addressee_.turn) return;
    has_failed && !call_.client_gone() ? addressee_.turn->on_error()
                                       : addressee_.turn->on_hang_up();
  }

  // Once there has been an event.
  const std::vector<std::string_view>& overruled() const { return overruled_; }

 private:
  ReplyRequest make_request(const ReplyRequest& defaults) {
    ReplyRequest request = read_(defaults);
    wanted_ = request.n;
    if (addressee_.keeps_scored_settings) overruled_ = gateway::keep_as_scored(request, defaults);
    return request;
  }

  const http::Call& call_;
  const Addressee addressee_;
  const std::function<ReplyRequest(ReplyRequest)> read_;

  // The background thread writes these, and only before its first event.
  int wanted_ = 1;
  std::vector<std::string_view> overruled_;

  BackgroundCall<ChatEvent> background_;
};

void stream_to_client(Asking& asking, ChatEvent event, const ChatDialect& dialect,
                      const http::Send& send) {
  try {
    while (send(dialect.events(event)) && std::holds_alternative<protocol::Delta>(event)) {
      event = asking.next();
    }
    if (std::holds_alternative<protocol::Delta>(event)) asking.break_off(false);
  } catch (const std::exception& error) {
    asking.break_off(true);
    send(protocol::encode_event(protocol::error_body(kind_of(error), error.what())));
  }
}

}  // namespace

http::Reply converse(platform::Platform& platform, http::Call& call, Addressee addressee,
                     ChatDialect dialect) {
  const auto asking = std::make_shared<Asking>(platform, call, std::move(addressee), dialect);
  ChatEvent first = asking->next();
  http::Reply reply;
  if (dialect.streams) {
    reply = http::event_stream_reply(
        [asking, first = std::move(first), dialect = std::move(dialect)](const http::Send& send) {
          stream_to_client(*asking, first, dialect, send);
        });
  } else {
    const auto& answer = std::get<gateway::Answer>(first);
    reply = http::json_reply(dialect.whole(answer));
    reply.headers.emplace_back("X-Paddock-Submission", answer.submission_id);
  }
  if (!asking->overruled().empty()) {
    reply.headers.emplace_back("X-Paddock-Overruled",
                               fmt::to_string(fmt::join(asking->overruled(), ", ")));
  }
  return reply;
}

}  // namespace paddock::api
