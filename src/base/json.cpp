#include "base/json.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/strings.h"
#include "base/text_file.h"

namespace paddock {
namespace {

// Copying and printing a Json recurse, so depth is bounded before one is built.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++i;
    } else if (letter == '[' || letter == '{') {
      if (++depth > kDeepestJson) return true;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  if (trim(text).empty()) fail(ErrorKind::Invalid, "{} is empty; expected JSON", source);
  if (nests_too_deeply(text)) {
    fail(ErrorKind::Invalid, "{} nests deeper than {} levels", source, kDeepestJson);
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);  // the library's own error number
    fail(ErrorKind::Invalid, "{} is not valid JSON: {}", source, excerpt(reason, 240));
  }
}

Json read_json_file(const std::filesystem::path& path) {
  return parse_json(read_text_file(path), path.string());
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace paddock
