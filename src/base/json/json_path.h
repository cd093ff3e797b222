#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json/json.h"

// Looks into what a server sent by a path such as "stress.percentiles.50". A server of another
// version may lack a field, so none of these throws.
namespace paddock {

// Null if it is absent. An empty path is `root` itself, which the result points into.
const Json& json_at(const Json& root, std::string_view path);

// Empty for null. What is not a string is written as JSON.
std::string text_at(const Json& root, std::string_view path);

std::optional<double> number_at(const Json& root, std::string_view path);

}  // namespace paddock
