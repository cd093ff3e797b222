#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/protocol/openai/openai.h"
#include "server/experiments/turn.h"
#include "server/gateway/gateway.h"
#include "server/platform/services/chat_storage.h"
#include "server/platform/services/services.h"

// Which submission answers a chat, and on what terms.
namespace paddock::platform {

// A chat, whichever route it came by.
struct IncomingChat {
  std::string model;  // an id, an alias or an experiment
  std::string user_id;
  std::function<protocol::ReplyRequest(protocol::ReplyRequest defaults)> read;
  std::optional<bool> store;  // whether to keep the reply; else the server's setting decides
  bool is_resend = false;     // the client says that it repeats a request that failed
};

// One chat, on its way to the model named or, if that is an experiment, to the user's arm.
class RoutedChat {
 public:
  // Enrols an experiment's user. Throws NotFound, Denied, Invalid or the gate's objection.
  RoutedChat(Platform& platform, const Caller& caller, const IncomingChat& chat);

  const submission::Record& target() const { return target_; }

  // The arm's label, if the chat named an experiment.
  const std::optional<std::string>& arm() const { return arm_; }

  // Null unless the user is an experiment's. Whoever relays the reply tells it what the user gets,
  // and may do so while `ask` runs on another thread.
  experiments::ExperimentTurn* turn() { return turn_ ? &*turn_ : nullptr; }

  // Null unless the reply is to be kept. Whoever relays it tells this too, as for `turn`.
  ChatStorage* storage() { return storage_ ? &*storage_ : nullptr; }

  // Asks the gateway, once. Under the safety gate, an app is held to the settings that were scored.
  // `question.on_delta` must not hang up: `question.stop` ends it early.
  gateway::Answer ask(gateway::Question question);

  // The parameters that this overruled. It is written before the first delta.
  const std::vector<std::string_view>& overruled() const { return overruled_; }

 private:
  Platform& platform_;
  std::string tenant_;
  bool keeps_scored_settings_;
  submission::Record target_;
  std::optional<std::string> arm_;
  std::optional<experiments::ExperimentTurn> turn_;
  std::optional<ChatStorage> storage_;
  std::vector<std::string_view> overruled_;
};

// The submissions, aliases and experiments that the caller may name in a chat.
std::vector<protocol::ListedModel> list_chat_models(Platform& platform, const Caller& caller);
protocol::ListedModel find_chat_model(Platform& platform, const Caller& caller,
                                      const std::string& name);

}  // namespace paddock::platform
