#include "domain/protocol/errors.h"

#include <nlohmann/json.hpp>

#include "base/json/json_values.h"
#include "base/strings.h"

namespace paddock::protocol {
namespace {

std::string_view openai_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Invalid:
    case ErrorKind::NotFound:
      return "invalid_request_error";
    case ErrorKind::Unauthenticated:
      return "authentication_error";
    case ErrorKind::Denied:
      return "permission_error";
    case ErrorKind::Busy:
      return "rate_limit_error";
    default:
      return "server_error";
  }
}

}  // namespace

Json error_body(ErrorKind kind, std::string_view message) {
  return {{"error",
           {{"message", message},
            {"type", openai_type(kind)},
            {"param", nullptr},
            {"code", to_string(kind)}}}};
}

Error parse_error(int status, std::string_view body) {
  const Json json = parse_if_json(body);
  const Json& error = member(json, "error");
  ErrorKind kind = kind_of_http_status(status);
  if (const Json& code = member(error, "code"); code.is_string()) {
    kind = parse_error_kind(code.get<std::string>()).value_or(kind);
  }
  for (const Json* message :
       {&member(error, "message"), &error, &member(json, "message"), &member(json, "detail")}) {
    if (message->is_string()) return {kind, excerpt(message->get<std::string>(), 8000)};
  }
  const std::string words = excerpt(trim(body), 200);
  return {kind, fmt::format("HTTP {}{}{}", status, words.empty() ? "" : ": ", words)};
}

}  // namespace paddock::protocol
