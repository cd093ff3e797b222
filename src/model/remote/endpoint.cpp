#include "model/remote/endpoint.h"

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/net/url.h"
#include "base/strings.h"
#include "domain/protocol/errors.h"
#include "domain/protocol/event_stream.h"
#include "domain/protocol/failure_words.h"

namespace paddock::remote {
namespace {

using protocol::Dialect;
using protocol::LimitName;

Dialect plainer(Dialect dialect) { return Dialect{std::to_underlying(dialect) + 1}; }

bool refuses_body(const http::Response& response) {
  return response.status == 400 || response.status == 422;
}

}  // namespace

// A field that is sent in every dialect, unless the server refuses that very field.
struct Endpoint::OptionalField {
  std::string name;
  Json value;
  std::atomic<Verdict>* verdict;
};

Endpoint::Endpoint(EndpointOptions options)
    : options_(std::move(options)),
      chat_url_(protocol::route_url(options_.url, "chat/completions")),
      completions_url_(protocol::route_url(options_.url, "completions")),
      watch_(chat_url_, options_.stall_timeout) {}

void Endpoint::ask(protocol::ReplyRequest request, bool would_like_logprobs,
                   const std::stop_token& stop, const OnPiece& on_piece) {
  const bool is_chat = std::holds_alternative<chat::Conversation>(request.input);
  http::Request call{.method = "POST",
                     .url = is_chat ? chat_url_ : completions_url_,
                     .headers = {{"Content-Type", "application/json"}},
                     .silence_timeout = std::chrono::minutes(5),
                     .stop = stop};
  if (!options_.key.empty()) call.headers.emplace_back("Authorization", "Bearer " + options_.key);

  // These keep tenants' prompts apart in the server's cache: vLLM shares them only between requests
  // with the same `cache_salt`, and llama-server obeys `cache_prompt`.
  std::vector<OptionalField> fields;
  if (!request.tenant.member.empty()) {
    fields.push_back({"cache_salt", request.tenant.member, &on_salt_});
  }
  // Taken out of the request, so that it does not come and go with the dialect.
  if (!std::exchange(request.cache_prompt, true)) {
    fields.push_back({"cache_prompt", false, &on_cache_prompt_});
  }
  if (is_chat && !request.prompt_options.wants_thinking()) {
    Json kwargs = request.prompt_options.template_kwargs.json();
    const bool has_others = kwargs.size() > kwargs.count("enable_thinking");
    kwargs["enable_thinking"] = false;
    request.prompt_options.template_kwargs = has_others ? ObjectText(kwargs) : ObjectText();
    if (!has_others) fields.push_back({"chat_template_kwargs", kwargs, &on_thinking_switch_});
  }

  const std::optional<int> asked_for = request.logprobs;
  std::optional<Error> refusal;  // the last one that cost a field
  auto [dialect, limit_name] = wording_for(request.tenant.group);
  while (true) {
    // To llama-server, no alternatives means no log-probabilities at all.
    const bool wanted = asked_for || (would_like_logprobs && dialect < Dialect::Minimal);
    request.logprobs = wanted ? std::optional(std::max(asked_for.value_or(0), 1)) : std::nullopt;
    const http::Response response = exchange_with(
        fields, call, protocol::remote_body(request, options_.model, dialect, limit_name),
        on_piece);
    if (response.ok()) return learn(request.tenant.group, {dialect, limit_name}, refusal);
    if (!refuses_body(response)) throw failure(call.url, response);
    // Only a server that uses the name is sent it: any other might write on with no limit.
    if (limit_name == LimitName::MaxTokens && response.body.contains("max_completion_tokens")) {
      limit_name = LimitName::MaxCompletionTokens;
      continue;
    }
    if (dialect == Dialect::Bare) throw failure(call.url, response);
    refusal = failure(call.url, response);
    dialect = plainer(dialect);
  }
}

Endpoint::Wording Endpoint::wording_for(const std::string& group) {
  const std::scoped_lock lock(mutex_);
  return wordings_[group];
}

void Endpoint::learn(const std::string& group, Wording taken, const std::optional<Error>& refusal) {
  const std::scoped_lock lock(mutex_);
  Wording& known = wordings_[group];
  if (refusal && std::exchange(known.dialect, taken.dialect) != taken.dialect) {
    log::warning("leaving out optional fields from now on, since {}", refusal->what());
  }
  if (taken.limit_name != LimitName::MaxTokens) known.limit_name = taken.limit_name;
}

// A field is given up only where a request is refused with it and taken without, so that no bad
// request can turn it off.
http::Response Endpoint::exchange_with(std::span<const OptionalField> fields,
                                       const http::Request& request, Json body,
                                       const OnPiece& on_piece) {
  if (fields.empty()) return exchange(request, body, on_piece);
  const auto& [name, value, verdict] = fields.front();
  const auto send = [&] { return exchange_with(fields.subspan(1), request, body, on_piece); };
  if (*verdict == Verdict::Refused) return send();
  body[name] = value;
  http::Response response = send();
  if (response.ok()) *verdict = Verdict::Taken;
  if (!refuses_body(response) || *verdict == Verdict::Taken) return response;

  body.erase(name);
  response = send();
  Verdict untried = Verdict::Untried;
  if (response.ok() && verdict->compare_exchange_strong(untried, Verdict::Refused)) {
    log::info("leaving out {} from now on, since the endpoint refuses it", name);
  }
  return response;
}

// A server may stream when it was not asked to, or the reverse.
http::Response Endpoint::exchange(http::Request request, const Json& body,
                                  const OnPiece& on_piece) try {
  const SilenceWatch::Call watched(watch_, request.stop);
  request.stop = watched.stop();
  request.body = dump_json(body);
  protocol::EventParser parser;
  bool streamed = false;
  bool whole = false;
  const auto on_head = [&](const http::Response& head) {
    watch_.note_heard();
    streamed = head.ok() && head.header("Content-Type").value_or("").contains("event-stream");
    return streamed;
  };
  uint64_t received = 0;
  const auto on_data = [&](std::string_view bytes) {
    watch_.note_heard();
    // A server that ignores max_tokens could stream for ever.
    received += bytes.size();
    if (received > request.max_body_size) {
      fail(ErrorKind::Invalid, "its stream is longer than {}; set max_output_tokens",
           format_bytes(request.max_body_size));
    }
    for (const std::string& data : parser.push(bytes)) {
      if (data == protocol::kEndOfStream) {
        whole = true;
      } else if (!data.empty()) {
        protocol::RemotePiece piece = protocol::parse_remote_piece(data);
        const bool is_last = piece.finish.has_value();
        const bool goes_on = on_piece(std::move(piece));
        whole = whole || is_last || !goes_on;
        if (!goes_on) return false;
      }
    }
    return true;
  };
  http::Response response;
  try {
    response = client_.stream(request, {on_head, on_data});
  } catch (const Error&) {
    if (!watched.was_given_up()) throw;
    fail(ErrorKind::Unavailable, "it has answered nothing, not even a probe, for {:g} s",
         options_.stall_timeout.count());
  }
  if (streamed && !whole) fail(ErrorKind::Unavailable, "its stream ended before the reply did");
  if (!streamed && response.ok()) on_piece(protocol::parse_remote_piece(response.body));
  return response;
} catch (const Error& error) {
  throw blame(error.kind(), request.url, fmt::format("failed: {}", error.what()));
}

Error Endpoint::failure(const std::string& url, const http::Response& response) const {
  const int status = response.status;
  std::string complaint =
      fmt::format("answered {}: {}", status, protocol::parse_error(status, response.body).what());
  if (status == 404 || status == 405 || status == 501) {
    return blame(ErrorKind::NotFound, url, complaint + "; check its URL and the model's name");
  }
  if (status == 429) return blame(ErrorKind::Busy, url, complaint);
  if (status == 408 || status >= 500) return blame(ErrorKind::Unavailable, url, complaint);
  // Passed on as they are, these two would tell our caller that its own key is wrong.
  if (status == 401 || status == 403) complaint += "; check the endpoint's API key";
  return blame(ErrorKind::Invalid, url, complaint);
}

Error Endpoint::blame(ErrorKind kind, const std::string& url, std::string_view complaint) const {
  const std::string message =
      fmt::format("{}{} {}", protocol::kEndpointWords, displayable_url(url), complaint);
  return {kind, options_.key.empty() ? message : replace_all(message, options_.key, "[key]")};
}

}  // namespace paddock::remote
