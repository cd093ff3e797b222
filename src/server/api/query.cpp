#include "server/api/query.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/strings.h"

namespace paddock::api {

std::optional<std::string> query_text(const http::Call& call, std::string_view name) {
  std::optional<std::string> text = call.query(name);
  if (text == "") text.reset();
  return text;
}

std::optional<std::string> query_choice(const http::Call& call, std::string_view name,
                                        std::initializer_list<std::string_view> choices) {
  std::optional<std::string> text = query_text(call, name);
  if (!text || std::ranges::contains(choices, *text)) return text;
  fail(ErrorKind::Invalid, "{} must be one of {}, not '{}'", name, fmt::join(choices, ", "),
       excerpt(*text));
}

std::optional<bool> query_flag(const http::Call& call, std::string_view name) {
  const std::optional<std::string> text = query_choice(call, name, {"true", "false"});
  return text ? std::optional(text == "true") : std::nullopt;
}

arena::Board query_board(const http::Call& call) {
  const std::string name = query_choice(call, "board", {"people", "auto"}).value_or("people");
  return arena::kBoardNames.parse(name).value();
}

std::optional<int> query_count(const http::Call& call, std::string_view name, int max) {
  const std::optional<std::string> text = query_text(call, name);
  if (!text) return std::nullopt;
  const int64_t count = parse_integer(*text).value_or(-1);
  if (count >= 0 && count <= max) return static_cast<int>(count);
  fail(ErrorKind::Invalid, "{} must be a whole number from 0 to {}, not '{}'", name, max,
       excerpt(*text));
}

}  // namespace paddock::api
