#include "base/formats/loose_json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <vector>

#include "base/bridge/bridge.h"
#include "base/encoding/unicode.h"
#include "base/encoding/utf8.h"
#include "base/error.h"
#include "base/formats/user_file.h"
#include "base/strings.h"

namespace paddock {
namespace {

// Copies the string that `text` starts with, and returns its length there.
size_t copy_string(std::string_view text, std::string& json) {
  constexpr size_t kLongEscape = 10;  // \U0001f600
  json += text.front();
  for (size_t at = 1; at < text.size();) {
    const std::string_view escape = text.substr(at, kLongEscape);
    uint32_t code = 0;
    if (escape.starts_with("\\U"))
      std::from_chars(escape.data() + 2, escape.data() + escape.size(), code, 16);
    if (code > 0xFFFF) {
      append_utf8(json, code);
      at += kLongEscape;
      continue;
    }
    const std::string_view unit = escape.substr(0, escape.starts_with('\\') ? 2 : 1);
    json += unit;
    at += unit.size();
    if (escape.front() == text.front()) return at;
  }
  return text.size();
}

// The parser would keep the last, and say nothing.
void refuse_repeated_keys(std::string_view json, std::string_view source) {
  std::vector<std::set<std::string>> open_objects;
  const auto watch = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (event == object_start) open_objects.emplace_back();
    if (event == object_end) open_objects.pop_back();
    if (event == key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      fail(ErrorKind::Invalid, "{}: '{}' is given twice; keep one", source,
           excerpt(parsed.get<std::string>()));
    }
    // Keeping values would make the parser's work quadratic.
    return event == object_start || event == array_start || event == key;
  };
  std::ignore = Json::parse(json, watch, false);
}

}  // namespace

FirstValue first_json5_value(std::string_view text, std::string_view source, Nan nan,
                             size_t first_line) {
  const bridge::Json5Options options{first_line, kDeepestJson, nan == Nan::AsNull};
  FirstValue value;
  const bridge::Outcome outcome = paddock_json5_read(bridge::lend(text), options, &value.length);
  value.json = take(outcome, outcome.failed ? fmt::format("{} is not valid JSON", source) : "");
  return value;
}

std::string python_as_json5(std::string_view text) {
  static const std::map<std::string_view, std::string_view> kSpellings{
      {"True", "true"}, {"False", "false"}, {"None", "null"}, {"nan", "null"},
      {"inf", "null"},  {"-inf", "null"},   {"(", "["},       {")", "]"}};
  std::string json;
  std::string_view previous;
  while (!text.empty()) {
    const size_t word_end = text.find_first_of(" \t\r\n,:()[]{}'\"#/`");
    std::string_view token = text.substr(0, std::max<size_t>(word_end, 1));
    if (token == "'" || token == "\"") {
      token = text.substr(0, copy_string(text, json));
    } else if (const size_t remarks = text.size() - after_remarks(text).size(); remarks > 0) {
      json.append(" ").append(line_at(text, remarks) - 1, '\n');
      text.remove_prefix(remarks);
      continue;
    } else if (text.starts_with("/*")) {
      return json.append(text);  // it never closes, which the parser will say
    } else {
      if (previous == "}" && token == "{") json += ',';  // NumPy prints none between dicts
      json += kSpellings.contains(token) ? kSpellings.at(token) : token;
    }
    previous = token;
    text.remove_prefix(token.size());
  }
  return json;
}

Json parse_loose_json(std::string_view text, std::string_view source, Nan nan) {
  const std::string json5 = python_as_json5(to_valid_utf8(text));
  const FirstValue value = first_json5_value(json5, source, nan);
  if (value.length < json5.size()) {
    fail(ErrorKind::Invalid, "{} is not valid JSON: more text follows the value, on line {}",
         source, line_at(json5, value.length));
  }
  refuse_repeated_keys(value.json, source);
  return Json::parse(value.json);
}

void compose_texts(Json& value) {
  if (value.is_structured()) {
    for (Json& item : value) compose_texts(item);
  } else if (value.is_string() && may_be_decomposed(value.get_ref<const std::string&>())) {
    value = composed(value.get_ref<const std::string&>());
  }
}

std::string field_name(std::string_view typed) {
  const std::string spaced = replace_all(typed, "\u00A0", " ");
  std::string name;
  char previous = 0;
  for (const char letter : trim(spaced)) {
    if (previous >= 'a' && previous <= 'z' && letter >= 'A' && letter <= 'Z') name += '_';
    name += letter == ' ' || letter == '-' ? '_' : letter;
    previous = letter;
  }
  return to_lower(name);
}

void respell_fields(Json& value, std::string_view source, int levels) {
  if (levels == 0 || !value.is_structured()) return;
  for (const auto& item : value.items()) {
    if (value.is_object() && field_name(item.key()).ends_with("_kwargs")) continue;
    respell_fields(item.value(), source, value.is_object() ? levels - 1 : levels);
  }
  if (!value.is_object()) return;
  Json fields = Json::object();
  for (auto& [typed, field] : value.get_ref<Json::object_t&>()) {
    const std::string name = field_name(typed);
    if (fields.contains(name)) {
      fail(ErrorKind::Invalid, "{} gives '{}' twice, in two spellings; keep one", source,
           excerpt(name));
    }
    fields[name] = std::move(field);
  }
  value = std::move(fields);
}

std::optional<double> parse_typed_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const size_t comma = text.find(',');
  const bool may_be_grouped = comma != std::string_view::npos && text.size() - comma == 4 &&
                              !text.starts_with("0,") && !text.starts_with("-0,");
  return may_be_grouped ? std::nullopt : parse_real(replace_all(text, ",", "."));
}

}  // namespace paddock
