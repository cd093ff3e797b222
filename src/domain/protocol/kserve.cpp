#include "domain/protocol/kserve.h"

#include <nlohmann/json.hpp>

#include "base/crypto/hash.h"
#include "base/json/json_outline.h"
#include "base/json/json_values.h"
#include "base/strings.h"
#include "base/version.h"
#include "domain/protocol/reply_json.h"

namespace paddock::protocol {
namespace {

constexpr size_t kMaxInstances = 256;

std::vector<ReplyRequest> parse_instances(const Json& instances, const Json& parameters,
                                          const ReplyRequest& defaults) {
  if (instances.size() > kMaxInstances) {
    fail(ErrorKind::Invalid, "a request may hold {} instances, not {}; split it", kMaxInstances,
         instances.size());
  }
  std::vector<ReplyRequest> requests;
  for (const Json& instance : instances) {
    try {
      requests.push_back(parse_instance(instance, parameters, defaults));
    } catch (const Error& error) {
      fail(error.kind(), "instance {}: {}", requests.size(), error.what());
    }
  }
  return requests;
}

void flatten(const Json& data, Json& elements) {
  if (!data.is_array()) return elements.push_back(data);
  for (const Json& part : data) flatten(part, elements);
}

// Each element is its length, in four bytes with the lowest first, and then its bytes.
Json unpack(std::string_view binary) {
  constexpr size_t kLengthBytes = 4;
  Json elements = Json::array();
  while (!binary.empty()) {
    if (elements.size() > kMaxInstances) {
      fail(ErrorKind::Invalid, "a request may hold {} instances; split it", kMaxInstances);
    }
    size_t length = 0;
    for (size_t i = 0; i < std::min(kLengthBytes, binary.size()); ++i) {
      length |= size_t{static_cast<unsigned char>(binary[i])} << (8 * i);
    }
    if (binary.size() < kLengthBytes + length) {
      fail(ErrorKind::Invalid, "the binary data ends inside element {}", elements.size());
    }
    elements.push_back(binary.substr(kLengthBytes, length));
    binary.remove_prefix(kLengthBytes + length);
  }
  return elements;
}

Json text_tensor(std::string_view name, int64_t length) {
  return {{"name", name}, {"datatype", "BYTES"}, {"shape", Json::array({length})}};
}

}  // namespace

ReplyRequest parse_instance(const Json& instance, const Json& parameters, ReplyRequest defaults) {
  if (!parameters.is_null() && !parameters.is_object()) {
    fail(ErrorKind::Invalid, "parameters must be an object");
  }
  Json body = Json::object();
  for (const auto& entry : parameters.items()) {
    if (entry.key() == "binary_data_output") continue;  // V2 lets a server answer in JSON
    (entry.key() == "seed" ? body : body["generation_params"])[entry.key()] = entry.value();
  }
  body.merge_patch(instance.is_object() ? instance : Json{{"raw_prompt", instance}});
  if (body.contains("prompt") && !body.contains("messages") && !body.contains("chat_history")) {
    body["raw_prompt"] = body["prompt"];
    body.erase("prompt");
  }
  ReplyRequest request = parse_reply_request(body, std::move(defaults));
  request.stream = false;
  return request;
}

std::vector<ReplyRequest> parse_predict_request(const Json& body, const ReplyRequest& defaults) {
  const Json& instances = member(body, "instances");
  if (!instances.is_array()) fail(ErrorKind::Invalid, "expected {{\"instances\": [...]}}");
  return parse_instances(instances, member(body, "parameters"), defaults);
}

Json predict_response(const Json& body, std::span<const Reply> replies) {
  Json predictions = Json::array();
  for (size_t i = 0; i < replies.size(); ++i) {
    const bool was_text = body.at("instances").at(i).is_string();
    predictions.push_back(was_text ? Json(replies[i].text()) : to_json(replies[i]));
  }
  return {{"predictions", std::move(predictions)}};
}

InferRequest parse_infer_request(std::string_view body,
                                 const std::optional<std::string>& json_length,
                                 const ReplyRequest& defaults) {
  const int64_t split = json_length ? parse_integer(*json_length).value_or(-1) : std::ssize(body);
  if (split < 0 || split > std::ssize(body)) {
    fail(ErrorKind::Invalid, "Inference-Header-Content-Length must be a length within the body");
  }
  const Json json = JsonOutline(body.substr(0, split)).parse("the request's body");
  const Json& inputs = member(json, "inputs");
  if (!inputs.is_array() || inputs.size() != 1 || member(inputs[0], "datatype") != "BYTES") {
    fail(ErrorKind::Invalid, "inputs must be one tensor, of datatype BYTES");
  }

  Json elements = unpack(body.substr(split));
  if (const Json& data = member(inputs[0], "data"); !data.is_null()) flatten(data, elements);
  if (elements.empty()) fail(ErrorKind::Invalid, "the input tensor has no data");
  if (member(inputs[0], "name") == "request") {
    uint64_t tree_bytes = 0;
    for (Json& element : elements) {
      if (!element.is_string()) continue;
      const JsonOutline outline(element.get_ref<const std::string&>());
      tree_bytes += outline.tree_bytes();
      if (tree_bytes > kMaxTreeBytes) {
        fail(ErrorKind::Invalid, "the elements hold too many values; send fewer");
      }
      element = outline.parse("an element");
    }
  }
  const Json& id = member(json, "id");
  return {id.is_string() ? id.get<std::string>() : random_hex(16),
          parse_instances(elements, member(json, "parameters"), defaults)};
}

Json infer_response(std::string_view model, std::string_view id, std::span<const Reply> replies) {
  Json output = text_tensor("model_output", std::ssize(replies));
  for (const Reply& reply : replies) output["data"].push_back(reply.text());
  return {{"model_name", model}, {"id", id}, {"outputs", Json::array({std::move(output)})}};
}

Json server_metadata() {
  return {{"name", "paddock"}, {"version", version()}, {"extensions", Json::array()}};
}

Json model_metadata(std::string_view model) {
  return {{"name", model},
          {"platform", "paddock"},
          {"inputs", Json::array({text_tensor("prompt", -1)})},
          {"outputs", Json::array({text_tensor("model_output", -1)})}};
}

}  // namespace paddock::protocol
