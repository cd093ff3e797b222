#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "domain/protocol/reply.h"

// OpenAI's two completion routes, as a server speaks them.
namespace paddock::protocol {

enum class OpenAiApi { Chat, Completions };

struct OpenAiRequest {
  OpenAiApi api = OpenAiApi::Chat;
  std::string model;  // may be empty
  std::string user;
  bool include_usage = false;
  ReplyRequest request;
  bool echoes = false;       // each choice begins with the prompt
  bool only_echoes = false;  // and ends there
};

// One candidate, no top-k, and no token limit but the 16 of a raw completion.
ReplyRequest openai_defaults(OpenAiApi api);

// The body's `model`, which decides the defaults to parse it with. Throws Invalid without one.
std::string requested_model(const Json& body);

// What the body leaves out stays as in `defaults`, but best_of grows to n. Throws Invalid, listing
// every fault, for wrong fields and for unsupported ones that would change the answer. Names that
// no well-known server gives a meaning are ignored.
OpenAiRequest parse_openai_request(OpenAiApi api, const Json& body, ReplyRequest defaults);

// Writes the answer to one request: either `whole`, or `events` for each event of a stream.
class OpenAiWriter {
 public:
  OpenAiWriter(const OpenAiRequest& request, std::string model);

  const std::string& id() const { return id_; }

  Json whole(const Reply& reply) const;

  // Server-sent events, ready to send. Those for the Reply end the stream.
  std::string events(const ReplyEvent& event);

 private:
  struct Choice {
    bool begun = false;
    size_t characters = 0;
  };

  Candidate echoed(const Reply& reply, size_t index) const;
  Json envelope(Json choices, bool is_chunk) const;
  Json logprobs(std::span<const Prediction> predictions, size_t& characters) const;
  std::string chunk(const Delta& delta, const Json& finish_reason);

  bool is_chat_;
  bool wants_logprobs_;
  bool include_usage_;
  bool echoes_;
  bool only_echoes_;
  std::string id_;
  std::string model_;
  int64_t created_;
  std::vector<Choice> choices_;
};

// An entry of GET /v1/models, and the whole body. Both hold KServe's keys as well as OpenAI's.
struct ListedModel {
  std::string name;
  int64_t created = 0;  // Unix time
  std::string owner = "paddock";
};
Json to_json(const ListedModel& model);
Json model_list(std::span<const ListedModel> models);

}  // namespace paddock::protocol
