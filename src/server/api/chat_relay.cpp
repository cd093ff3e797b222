#include "server/api/chat_relay.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <memory>

#include "base/net/request_memory.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/event_stream.h"
#include "server/api/background_call.h"

namespace paddock::api {
namespace {

using platform::RoutedChat;

// Tells an experiment and the kept replies that the chat has ended before its answer.
void break_off(RoutedChat& chat, bool has_failed) {
  if (experiments::ExperimentTurn* turn = chat.turn()) {
    has_failed ? turn->on_error() : turn->on_hang_up();
  }
  if (platform::ChatStorage* storage = chat.storage()) storage->on_no_reply();
}

// A question to the gateway that is under way.
class Asking {
 public:
  Asking(std::shared_ptr<RoutedChat> chat, http::Call& call, ChatDialect& dialect)
      : call_(call),
        chat_(std::move(chat)),
        read_(std::move(dialect.read)),
        completion_id_(dialect.completion_id),
        shows_all_candidates_(dialect.shows_all_candidates),
        background_(call,
                    [this, &call, streams = dialect.streams](const auto& emit, const auto& stop) {
                      gateway::Question question{
                          .make_request = std::cref(read_), .request_id = call.id(), .stop = stop};
                      question.reserve_reply = std::bind_front(http::reserve_reply, std::ref(call));
                      if (streams) {
                        question.on_delta = [&](const protocol::Delta& delta) {
                          emit(delta);
                          return true;
                        };
                      }
                      emit(chat_->ask(std::move(question)));
                    }) {}

  ChatEvent next() {
    ChatEvent event = receive();
    if (const auto* answer = std::get_if<gateway::Answer>(&event)) keep(*answer);
    return event;
  }

  void stream(ChatEvent event, const ChatDialect& dialect, const http::Send& send) {
    try {
      while (send(dialect.events(event)) && std::holds_alternative<protocol::Delta>(event)) {
        has_sent_text_ = has_sent_text_ || !std::get<protocol::Delta>(event).text.empty();
        event = next();
      }
      if (std::holds_alternative<protocol::Delta>(event)) hang_up();
    } catch (const std::exception& error) {
      call_.client_gone() ? hang_up() : break_off(*chat_, true);
      send(protocol::encode_event(protocol::error_body(kind_of(error), error.what())));
    }
  }

 private:
  ChatEvent receive() {
    experiments::ExperimentTurn* turn = chat_->turn();
    if (turn == nullptr) return background_.next();
    ChatEvent event = background_.next([turn] { turn->on_wait(); });
    const auto* answer = std::get_if<gateway::Answer>(&event);
    answer != nullptr ? turn->on_reply(answer->reply)
                      : turn->on_delta(std::get<protocol::Delta>(event));
    return event;
  }

  void hang_up() {
    keep_stopped();
    break_off(*chat_, false);
  }

  // Users stop the worst replies. One who saw nothing will ask again too, but that is no retry.
  void keep_stopped() {
    platform::ChatStorage* storage = chat_->storage();
    if (storage == nullptr) return;
    has_sent_text_ ? storage->on_stopped(completion_id_) : storage->on_no_reply();
  }

  // Before the client has the end of it, so that its feedback finds it.
  void keep(const gateway::Answer& answer) {
    platform::ChatStorage* storage = chat_->storage();
    if (storage == nullptr) return;
    call_.client_gone() ? keep_stopped()
                        : storage->on_reply(completion_id_, answer, shows_all_candidates_);
  }

  const http::Call& call_;
  const std::shared_ptr<RoutedChat> chat_;
  const decltype(ChatDialect::read) read_;
  const std::string completion_id_;
  const bool shows_all_candidates_;
  bool has_sent_text_ = false;
  BackgroundCall<ChatEvent> background_;
};

http::Reply relay(const std::shared_ptr<RoutedChat>& chat, http::Call& call, ChatDialect dialect) {
  const auto asking = std::make_shared<Asking>(chat, call, dialect);
  ChatEvent first = asking->next();
  http::Reply reply;
  if (dialect.streams) {
    reply = http::event_stream_reply(
        [asking, first = std::move(first), dialect = std::move(dialect)](const http::Send& send) {
          asking->stream(first, dialect, send);
        });
  } else {
    const auto& answer = std::get<gateway::Answer>(first);
    reply = http::json_reply(dialect.whole(answer));
    reply.headers.emplace_back("X-Paddock-Submission", answer.submission_id);
  }
  if (!chat->overruled().empty()) {
    reply.headers.emplace_back("X-Paddock-Overruled",
                               fmt::to_string(fmt::join(chat->overruled(), ", ")));
  }
  if (const auto& arm = chat->arm()) reply.headers.emplace_back("X-Paddock-Arm", *arm);
  return reply;
}

}  // namespace

http::Reply converse(platform::Platform& platform, http::Call& call, const access::Caller& caller,
                     const platform::IncomingChat& incoming,
                     const std::function<ChatDialect(RoutedChat&)>& dialect_for) {
  const auto chat = std::make_shared<RoutedChat>(platform, caller, incoming);
  try {
    return relay(chat, call, dialect_for(*chat));
  } catch (const std::exception&) {
    break_off(*chat, !call.client_gone());
    throw;
  }
}

}  // namespace paddock::api
