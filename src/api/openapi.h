#pragma once

#include <span>

#include "api/routes.h"
#include "base/json.h"

namespace paddock::api {

// An OpenAPI 3.1 document.
Json describe_api(std::span<const Route> routes);

// The JSON Schemas that routes name, by name.
Json api_schemas();

}  // namespace paddock::api
