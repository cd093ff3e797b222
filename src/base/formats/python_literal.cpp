#include "base/formats/python_literal.h"

#include <nlohmann/json.hpp>

#include <charconv>

#include "base/encoding/utf8.h"
#include "base/strings.h"

namespace paddock {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  std::optional<Json> whole() {
    std::optional<Json> parsed = value(0);
    skip_blanks();
    return rest_.empty() ? parsed : std::nullopt;
  }

 private:
  void skip_blanks() {
    for (rest_ = trim(rest_); rest_.starts_with('#'); rest_ = trim(rest_)) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
  }

  bool take(char mark) {
    skip_blanks();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::optional<Json> value(int depth) {
    if (depth > kDeepestJson) return std::nullopt;
    if (take('{')) return items(Json::object(), '}', depth);
    if (take('[')) return items(Json::array(), ']', depth);
    if (take('(')) return items(Json::array(), ')', depth);
    if (take('\'')) return string('\'');
    if (take('"')) return string('"');
    return word();
  }

  std::optional<Json> items(Json container, char close, int depth) {
    for (bool may_go_on = true; !take(close); may_go_on = take_separator(container)) {
      std::optional<Json> item = may_go_on ? value(depth + 1) : std::nullopt;
      if (!item) return std::nullopt;
      if (container.is_array()) {
        container.push_back(*std::move(item));
        continue;
      }
      std::optional<Json> field = item->is_string() && take(':') ? value(depth + 1) : std::nullopt;
      if (!field) return std::nullopt;
      container[item->get<std::string>()] = *std::move(field);
    }
    return container;
  }

  // NumPy prints no commas between the dicts in an array.
  bool take_separator(const Json& container) {
    return take(',') ||
           (container.is_array() && container.back().is_object() && rest_.starts_with('{'));
  }

  std::optional<Json> word() {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(" \t\r\n,:]})"));
    rest_.remove_prefix(text.size());
    if (text == "True" || text == "true") return Json(true);
    if (text == "False" || text == "false") return Json(false);
    if (text == "None" || text == "null" || text == "nan" || text == "inf") return Json();
    if (const auto integer = parse_integer(text)) return Json(*integer);
    if (const auto real = parse_real(text)) return Json(*real);
    return std::nullopt;
  }

  std::optional<Json> string(char quote) {
    std::string text;
    while (!rest_.empty()) {
      const char letter = rest_.front();
      rest_.remove_prefix(1);
      if (letter == quote) return Json(text);
      if (letter != '\\' || !escape(text)) text += letter;
    }
    return std::nullopt;
  }

  // False for an escape that Python does not know, whose backslash stays.
  bool escape(std::string& text) {
    constexpr std::string_view kLetters = "ntrfbva\\'\"";
    constexpr std::string_view kMeanings = "\n\t\r\f\b\v\a\\'\"";
    if (rest_.empty()) return false;
    if (const size_t found = kLetters.find(rest_.front()); found != std::string_view::npos) {
      text += kMeanings[found];
      rest_.remove_prefix(1);
      return true;
    }
    std::optional<char32_t> code = code_point();
    if (!code) return false;
    // JSON writes a character past U+FFFF as two escapes.
    if (*code >> 10U == 0x36 && rest_.starts_with("\\u")) {
      rest_.remove_prefix(1);
      code = 0x10000 + ((*code & 0x3FFU) << 10U) + (code_point().value_or(0) & 0x3FFU);
    }
    append_utf8(text, *code);
    return true;
  }

  // x, u or U, and then 2, 4 or 8 digits.
  std::optional<char32_t> code_point() {
    const size_t kind = std::string_view("xuU").find(rest_.front());
    if (kind == std::string_view::npos) return std::nullopt;
    const size_t length = 1 + (size_t{2} << kind);
    if (rest_.size() < length) return std::nullopt;
    uint32_t code = 0;
    const char* end = rest_.data() + length;
    if (std::from_chars(&rest_[1], end, code, 16).ptr != end) return std::nullopt;
    rest_.remove_prefix(length);
    return code;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Json> parse_python_literal(std::string_view text) { return Parser(text).whole(); }

}  // namespace paddock
