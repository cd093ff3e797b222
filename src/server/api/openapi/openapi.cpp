#include "server/api/openapi/openapi.h"

#include <nlohmann/json.hpp>

#include <map>

#include "base/strings.h"
#include "base/version.h"

namespace paddock::api {
namespace {

Json content(const std::string& schema) {
  static const std::map<std::string, std::string> kNotJson{{"File", "application/octet-stream"},
                                                           {"Text", "text/plain"},
                                                           {"Csv", "text/csv"},
                                                           {"JsonLines", "application/jsonl"}};
  const std::string type = kNotJson.contains(schema) ? kNotJson.at(schema) : "application/json";
  return {{type, {{"schema", {{"$ref", "#/components/schemas/" + schema}}}}}};
}

// OpenAPI has no mark for a parameter that may hold slashes.
std::string path_of(const Route& route) {
  std::string path = route.pattern;
  if (path.ends_with("...}")) path.erase(path.size() - 4, 3);
  return path;
}

Json operation_of(const Route& route) {
  Json operation{{"summary", route.summary}, {"parameters", Json::array()}};
  std::string id = to_lower(route.method);
  const std::string path = path_of(route);
  for (std::string_view segment : split(path, '/')) {
    if (segment.starts_with('{')) {
      segment = segment.substr(1, segment.size() - 2);
      operation["parameters"].push_back({{"name", segment},
                                         {"in", "path"},
                                         {"required", true},
                                         {"schema", {{"type", "string"}}}});
    }
    if (!segment.empty()) id += fmt::format("_{}", segment.substr(0, segment.find('.')));
  }
  operation["operationId"] = id;

  if (!route.body.empty()) {
    operation["requestBody"] = {{"required", true}, {"content", content(route.body)}};
  }
  operation["responses"] = {
      {"200", {{"description", "Success"}, {"content", content(route.reply)}}},
      {"default", {{"description", "Failure"}, {"content", content("Error")}}}};
  if (!route.action) operation["security"] = Json::array();
  return operation;
}

}  // namespace

Json describe_api(std::span<const Route> routes) {
  Json document{{"openapi", "3.1.0"}, {"info", {{"title", "Paddock"}, {"version", version()}}}};
  for (const Route& route : routes) {
    document["paths"][path_of(route)][to_lower(route.method)] = operation_of(route);
  }
  document["security"][0]["key"] = Json::array();
  document["components"]["securitySchemes"]["key"] = {{"type", "http"}, {"scheme", "bearer"}};
  document["components"]["schemas"] = api_schemas();
  return document;
}

}  // namespace paddock::api
