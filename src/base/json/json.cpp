#include "base/json/json.h"

#include <nlohmann/json.hpp>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "base/json/json_outline.h"
#include "base/json/python_json.h"
#include "base/strings.h"

namespace paddock {

Json parse_json(std::string_view text, std::string_view source) {
  if (trim(text).empty()) fail(ErrorKind::Invalid, "{} is empty; expected JSON", source);
  // Copying and printing a Json recurse, so depth is bounded before one is built.
  if (JsonOutline(text).depth() > kDeepestJson) {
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
  return parse_python_json(read_text_file(path), path.string());
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace paddock
