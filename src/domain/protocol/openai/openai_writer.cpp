#include <nlohmann/json.hpp>

#include <algorithm>
#include <ctime>

#include "base/crypto/hash.h"
#include "base/encoding/utf8.h"
#include "domain/protocol/event_stream.h"
#include "domain/protocol/openai/openai.h"

namespace paddock::protocol {
namespace {

// Tokens are keys in a raw completion's logprobs, so those without a text of their own need one.
std::string token_name(const TokenLogprob& entry) {
  if (entry.bytes.empty()) return fmt::format("token_id:{}", entry.token);
  if (is_utf8(entry.bytes)) return entry.bytes;
  std::string name = "bytes:";
  for (const unsigned char byte : entry.bytes) name += fmt::format("\\x{:02x}", byte);
  return name;
}

Json chat_entry(const TokenLogprob& entry) {
  return {{"token", token_name(entry)},
          {"logprob", entry.logprob},
          {"bytes", std::vector<uint8_t>(entry.bytes.begin(), entry.bytes.end())}};
}

Json chat_logprobs(std::span<const Prediction> predictions) {
  Json content = Json::array();
  for (const Prediction& prediction : predictions) {
    content.push_back(chat_entry(prediction.chosen));
    Json& top = content.back()["top_logprobs"] = Json::array();
    for (const TokenLogprob& other : prediction.top) top.push_back(chat_entry(other));
  }
  return {{"content", std::move(content)}, {"refusal", nullptr}};
}

Json completion_logprobs(std::span<const Prediction> predictions, size_t& characters) {
  Json json;
  for (const char* list : {"tokens", "token_logprobs", "top_logprobs", "text_offset"}) {
    json[list] = Json::array();
  }
  for (const auto& [chosen, others] : predictions) {
    json["tokens"].push_back(token_name(chosen));
    json["token_logprobs"].push_back(chosen.logprob);
    json["text_offset"].push_back(characters);
    characters +=
        std::ranges::count_if(chosen.bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
    Json top = Json::object();
    for (const TokenLogprob& other : others) top.emplace(token_name(other), other.logprob);
    json["top_logprobs"].push_back(std::move(top));
  }
  return json;
}

Json usage_of(const Usage& usage) {
  return {{"prompt_tokens", usage.prompt_tokens},
          {"completion_tokens", usage.completion_tokens},
          {"total_tokens", usage.prompt_tokens + usage.completion_tokens},
          {"prompt_tokens_details", {{"cached_tokens", usage.cached_tokens}}}};
}

}  // namespace

OpenAiWriter::OpenAiWriter(const OpenAiRequest& request, std::string model)
    : is_chat_(request.api == OpenAiApi::Chat),
      wants_logprobs_(request.request.logprobs.has_value()),
      include_usage_(request.include_usage),
      echoes_(request.echoes),
      only_echoes_(request.only_echoes),
      id_((is_chat_ ? "chatcmpl-" : "cmpl-") + random_hex(12)),
      model_(std::move(model)),
      created_(std::time(nullptr)),
      choices_(request.request.n) {}

Json OpenAiWriter::whole(const Reply& reply) const {
  Json choices = Json::array();
  for (size_t index = 0; index < choices_.size(); ++index) {
    const Candidate candidate = echoes_ ? echoed(reply, index) : reply.candidates.at(index);
    size_t characters = 0;
    Json choice{{"index", index},
                {"finish_reason", to_string(candidate.finish)},
                {"logprobs", logprobs(candidate.logprobs, characters)}};
    if (is_chat_) {
      choice["message"] = {
          {"role", "assistant"}, {"content", candidate.text}, {"refusal", nullptr}};
      if (!candidate.reasoning.empty())
        choice["message"]["reasoning_content"] = candidate.reasoning;
    } else {
      choice["text"] = candidate.text;
    }
    if (!reply.prompt_logprobs.empty()) {
      choice["logprobs"]["token_logprobs"][0] = choice["logprobs"]["top_logprobs"][0] = nullptr;
    }
    choices.push_back(std::move(choice));
  }
  Json json = envelope(std::move(choices), false);
  Usage usage = reply.usage;
  if (only_echoes_) usage.completion_tokens = 0;
  json["usage"] = usage_of(usage);
  return json;
}

Candidate OpenAiWriter::echoed(const Reply& reply, size_t index) const {
  Candidate whole{
      .text = reply.model_input, .finish = Finish::Length, .logprobs = reply.prompt_logprobs};
  if (only_echoes_) return whole;
  const Candidate& written = reply.candidates.at(index);
  whole.text += written.text;
  whole.finish = written.finish;
  whole.logprobs.append_range(written.logprobs);
  return whole;
}

std::string OpenAiWriter::events(const ReplyEvent& event) {
  if (const auto* delta = std::get_if<Delta>(&event)) return chunk(*delta, nullptr);
  const auto& reply = std::get<Reply>(event);
  std::string text;
  for (size_t index = 0; index < choices_.size(); ++index) {
    text += chunk({.index = static_cast<int>(index)}, to_string(reply.candidates.at(index).finish));
  }
  if (include_usage_) {
    Json last = envelope(Json::array(), true);
    last["usage"] = usage_of(reply.usage);
    text += encode_event(last);
  }
  return text.append(kLastEvent);
}

Json OpenAiWriter::envelope(Json choices, bool is_chunk) const {
  const char* chat_object = is_chunk ? "chat.completion.chunk" : "chat.completion";
  Json json{{"id", id_},
            {"object", is_chat_ ? chat_object : "text_completion"},
            {"created", created_},
            {"model", model_},
            {"choices", std::move(choices)}};
  if (include_usage_) json["usage"] = nullptr;
  return json;
}

Json OpenAiWriter::logprobs(std::span<const Prediction> predictions, size_t& characters) const {
  if (!wants_logprobs_ || predictions.empty()) return nullptr;
  return is_chat_ ? chat_logprobs(predictions) : completion_logprobs(predictions, characters);
}

std::string OpenAiWriter::chunk(const Delta& delta, const Json& finish_reason) {
  Choice& state = choices_.at(delta.index);
  Json choice{{"index", delta.index},
              {"finish_reason", finish_reason},
              {"logprobs", logprobs(delta.logprobs, state.characters)}};
  if (is_chat_) {
    Json& change = choice["delta"] = Json::object();
    if (!state.begun) change["role"] = "assistant";
    if (!state.begun || finish_reason.is_null()) change["content"] = delta.text;
    if (!delta.reasoning.empty()) change["reasoning_content"] = delta.reasoning;
  } else {
    choice["text"] = delta.text;
  }
  state.begun = true;
  return encode_event(envelope(Json::array({std::move(choice)}), true));
}

Json to_json(const ListedModel& model) {
  return {{"id", model.name},        {"object", "model"},  {"created", model.created},
          {"owned_by", model.owner}, {"name", model.name}, {"ready", true}};
}

Json model_list(std::span<const ListedModel> models) {
  Json json{{"object", "list"}, {"data", Json::array()}, {"models", Json::array()}};
  for (const ListedModel& model : models) {
    json["data"].push_back(to_json(model));
    json["models"].push_back(model.name);
  }
  return json;
}

}  // namespace paddock::protocol
