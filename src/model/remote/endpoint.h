#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>

#include "base/net/http_client.h"
#include "domain/protocol/openai/openai_remote.h"
#include "model/remote/silence_watch.h"

namespace paddock::remote {

struct EndpointOptions {
  std::string url;  // such as "http://host:8000/v1"
  std::string model;
  std::string key;            // may be empty
  Seconds stall_timeout{30};  // for a server that answers nothing at all
};

// A remote OpenAI-compatible server. It learns which fields the server refuses, and leaves them out
// from then on, for the group of tenants that met the refusal. Any number of threads may share one.
class Endpoint {
 public:
  // Returns false to hang up.
  using OnPiece = std::function<bool(protocol::RemotePiece piece)>;

  // Throws Invalid for a bad URL.
  explicit Endpoint(EndpointOptions options);

  // Asks for one candidate: of the chat route for a conversation, else of the completions route.
  // `would_like_logprobs` asks for them where the server allows it. Throws NotFound, before any
  // piece, if the server lacks that route or the model. No message holds the key.
  void ask(protocol::ReplyRequest request, bool would_like_logprobs, const std::stop_token& stop,
           const OnPiece& on_piece);

 private:
  enum class Verdict { Untried, Taken, Refused };
  struct OptionalField;

  struct Wording {
    protocol::Dialect dialect = protocol::Dialect::Extended;
    protocol::LimitName limit_name = protocol::LimitName::MaxTokens;
  };

  Wording wording_for(const std::string& group);
  void learn(const std::string& group, Wording taken, const std::optional<Error>& refusal);
  http::Response exchange_with(std::span<const OptionalField> fields, const http::Request& request,
                               Json body, const OnPiece& on_piece);
  http::Response exchange(http::Request request, const Json& body, const OnPiece& on_piece);
  Error failure(const std::string& url, const http::Response& response) const;
  Error blame(ErrorKind kind, const std::string& url, std::string_view complaint) const;

  EndpointOptions options_;
  std::string chat_url_;
  std::string completions_url_;
  http::Client client_;
  SilenceWatch watch_;
  std::atomic<Verdict> on_salt_ = Verdict::Untried;
  std::atomic<Verdict> on_cache_prompt_ = Verdict::Untried;
  std::atomic<Verdict> on_thinking_switch_ = Verdict::Untried;
  std::mutex mutex_;
  std::map<std::string, Wording> wordings_;  // by group: a value that one sends may be the cause
};

}  // namespace paddock::remote
