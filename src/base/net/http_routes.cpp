#include "base/net/http_routes.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json/json_outline.h"
#include "base/net/url.h"
#include "base/strings.h"

namespace paddock::http {
namespace {

using Parameters = decltype(Routes::Match::parameters);

// Removes the first segment of a path that starts with a slash, and returns it.
std::string_view take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(1 + segment.size());
  return segment;
}

std::string_view without_final_slash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

// The path is split before it is decoded, so an escaped slash stays inside its parameter.
std::optional<Parameters> fit(std::string_view pattern, std::string_view path) {
  Parameters parameters;
  while (!pattern.empty() && path.starts_with('/')) {
    const std::string_view wanted = take_segment(pattern);
    if (wanted.ends_with("...}")) {
      parameters.emplace(wanted.substr(1, wanted.size() - 5), unescape_url_part(path.substr(1)));
      return parameters;
    }
    const std::string given = unescape_url_part(take_segment(path));
    if (!wanted.starts_with('{')) {
      if (given != wanted) return std::nullopt;
      continue;
    }
    const size_t name_end = wanted.find('}');
    const std::string_view suffix = wanted.substr(name_end + 1);
    if (given.size() <= suffix.size() || !given.ends_with(suffix)) return std::nullopt;
    parameters.emplace(wanted.substr(1, name_end - 1),
                       given.substr(0, given.size() - suffix.size()));
  }
  if (!pattern.empty() || !path.empty()) return std::nullopt;
  return parameters;
}

}  // namespace

Json Call::json() {
  // The most that a handler holds at once: a battle sends its conversation to two workers.
  constexpr uint64_t kTextCopies = 11;
  constexpr uint64_t kTreeCopies = 3;
  constexpr uint64_t kSkippedCopies = 2;  // in the parser's buffer, while it is checked
  const JsonOutline outline(body());
  if (outline.tree_bytes() <= kMaxTreeBytes && !std::exchange(is_json_reserved_, true)) {
    const uint64_t skipped = body().size() - outline.text_bytes();
    reserve_memory(kTextCopies * outline.text_bytes() + kTreeCopies * outline.tree_bytes() +
                   kSkippedCopies * skipped);
  }
  return trim(body()).empty() ? Json::object() : outline.parse("the request's body");
}

std::optional<std::string> Call::bearer_key() const {
  constexpr std::string_view kScheme = "bearer ";
  const std::string value = header("Authorization").value_or("");
  if (!to_lower(value).starts_with(kScheme)) return std::nullopt;
  return std::string(trim(std::string_view(value).substr(kScheme.size())));
}

Reply json_reply(const Json& body, int status) {
  return {.status = status, .content_type = "application/json", .body = dump_json(body)};
}

Reply text_reply(std::string body, std::string content_type) {
  return {.content_type = std::move(content_type), .body = std::move(body)};
}

Reply event_stream_reply(std::function<void(const Send&)> stream) {
  // The second header keeps nginx from holding events back.
  return {.content_type = "text/event-stream",
          .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}},
          .stream = std::move(stream)};
}

void Routes::add(std::string method, std::string pattern, Handler handler) {
  routes_.push_back({std::move(method), std::move(pattern), std::move(handler)});
}

Routes::Match Routes::match(std::string_view method, std::string_view path) const {
  if (method == "HEAD") method = "GET";
  Match match;
  for (const Route& route : routes_) {
    auto parameters = fit(without_final_slash(route.pattern), without_final_slash(path));
    if (!parameters) continue;
    if (route.method == method) return {.route = &route, .parameters = std::move(*parameters)};
    if (!std::ranges::contains(match.other_methods, route.method)) {
      match.other_methods.push_back(route.method);
    }
  }
  return match;
}

}  // namespace paddock::http
