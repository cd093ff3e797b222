#include "base/json/json_outline.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"

namespace paddock {
namespace {

// What the library allocates for each mark, with the allocator's overhead and a list's spare room.
uint64_t tree_bytes_of(char mark) {
  switch (mark) {
    case '{':
    case '[':
    case ':':
      return 96;
    case '"':
    case ',':
      return 32;
    default:
      return 0;
  }
}

size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = opening + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

JsonOutline::JsonOutline(std::string_view text) : text_(text), text_bytes_(text.size()) {
  int depth = 0;
  std::string_view name;   // of the outermost object's current field
  size_t value_start = 0;  // 0 outside such a field's value
  uint64_t bytes_before_value = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char mark = text[at];
    if (depth == 1 && value_start != 0 && (mark == ',' || mark == '}')) {
      if (tree_bytes_ - bytes_before_value > kMaxTreeBytes) {
        oversized_.push_back({name, text.substr(value_start, at - value_start)});
        text_bytes_ -= at - value_start;
        tree_bytes_ = bytes_before_value;
      }
      value_start = 0;
    }
    tree_bytes_ += tree_bytes_of(mark);
    if (mark == '"') {
      const size_t opening = std::exchange(at, closing_quote(text, at));
      if (value_start == 0) name = text.substr(opening, at + 1 - opening);
    } else if (mark == '[' || mark == '{') {
      depth_ = std::max(depth_, ++depth);
    } else if (mark == ']' || mark == '}') {
      --depth;
    } else if (mark == ':' && depth == 1) {
      value_start = at + 1;
      bytes_before_value = tree_bytes_;
    }
  }
}

Json JsonOutline::parse(std::string_view source) const {
  if (tree_bytes_ > kMaxTreeBytes) {
    fail(ErrorKind::Invalid, "{} holds too many values; send fewer", source);
  }
  if (oversized_.empty() || depth_ > kDeepestJson) return parse_json(text_, source);
  if (!Json::accept(text_)) fail(ErrorKind::Invalid, "{} is not valid JSON", source);

  std::string kept;
  std::string_view rest = text_;
  for (const Field& field : oversized_) {
    const size_t start = field.value.data() - rest.data();
    kept.append(rest.substr(0, start)).append("null");
    rest.remove_prefix(start + field.value.size());
  }
  Json json = parse_json(kept.append(rest), source);
  for (const Field& field : oversized_) {
    json[Json::parse(field.name).get<std::string>()] = Json(Json::value_t::discarded);
  }
  return json;
}

}  // namespace paddock
