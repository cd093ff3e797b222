#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "domain/protocol/reply.h"

// OpenAI's two completion routes, as a worker speaks them to another server.
namespace paddock::protocol {

// Some servers refuse a field that they do not know. Each dialect has fewer than the one before.
enum class Dialect {
  Extended,  // with the sampler's extensions, such as top_k
  Standard,  // OpenAI's own fields
  Minimal,   // without seed and stream_options
  Bare,      // without stop, and without a temperature or top_p that is OpenAI's default
};

// What a server calls the limit on a chat's reply. Few know the newer name, and some only that.
enum class LimitName { MaxTokens, MaxCompletionTokens };

// The URL of a route such as "chat/completions". People give the host alone, the base that OpenAI's
// clients take, or the URL of a route. Throws Invalid for a bad one.
std::string route_url(std::string_view given, std::string_view route);

// The body that asks for one candidate. Of a conversation, only the messages are sent. No
// dialect leaves out what the request depends on, such as a schema.
Json remote_body(const ReplyRequest& request, std::string_view model, Dialect dialect,
                 LimitName limit_name);

// A whole answer from either route, or one chunk of it.
struct RemotePiece {
  std::string text;
  std::vector<Prediction> logprobs;
  std::optional<Finish> finish;
  std::optional<Usage> usage;
  std::string reasoning;
};

// Throws Unavailable for an error object, and Invalid for anything else that is not a completion.
RemotePiece parse_remote_piece(std::string_view data);

}  // namespace paddock::protocol
