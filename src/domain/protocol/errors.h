#pragma once

#include <string_view>

#include "base/error.h"
#include "base/json/json.h"

namespace paddock::protocol {

// OpenAI's shape, {"error": {message, type, param, code}}, with the kind as the code. It is also
// the event that ends a stream that fails.
Json error_body(ErrorKind kind, std::string_view message);

// The failure that a server reported, in OpenAI's shape, KServe's or none. The code decides the
// kind if it is one of ours; else the status does.
Error parse_error(int status, std::string_view body);

}  // namespace paddock::protocol
