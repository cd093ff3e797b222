#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "domain/protocol/reply.h"

// KServe's V1 and V2 inference protocols, over REST. The parsers throw Invalid.
namespace paddock::protocol {

// An instance is a raw prompt, `{prompt}` alone, or a body of POST /reply. `parameters` holds a
// seed and generation parameters that it does not set itself. The request never streams.
ReplyRequest parse_instance(const Json& instance, const Json& parameters, ReplyRequest defaults);

// {instances, parameters}.
std::vector<ReplyRequest> parse_predict_request(const Json& body, const ReplyRequest& defaults);

// {predictions}: text for each instance that was text, and a reply object for each other.
Json predict_response(const Json& body, std::span<const Reply> replies);

struct InferRequest {
  std::string id;
  std::vector<ReplyRequest> requests;
};

// One BYTES tensor of raw prompts or, if it is named "request", of instances as JSON. With the
// header Inference-Header-Content-Length, binary data follows that many bytes of JSON.
InferRequest parse_infer_request(std::string_view body,
                                 const std::optional<std::string>& json_length,
                                 const ReplyRequest& defaults);

// One BYTES tensor, "model_output".
Json infer_response(std::string_view model, std::string_view id, std::span<const Reply> replies);

Json server_metadata();
Json model_metadata(std::string_view model);

}  // namespace paddock::protocol
