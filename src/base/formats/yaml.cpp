#include "base/formats/yaml.h"

#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/error.h"
#include "base/strings.h"

namespace paddock {
namespace {

constexpr size_t kMaxExpandedBytes = size_t{16} << 20U;
constexpr size_t kBytesOfANode = 64;
constexpr auto kCurlyQuotes = std::to_array<std::string_view>({"“", "”", "„", "‘"});

Json from_plain(const std::string& text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  if (const auto integer = parse_integer(text)) return *integer;
  if (const auto real = parse_real(text)) return *real;
  return text;
}

// To YAML it is a letter like any other, so the quotes would become part of the text.
bool opens_with_curly_quote(std::string_view text) {
  return std::ranges::any_of(kCurlyQuotes, [&](std::string_view quote) {
    return text.starts_with(quote) && text != quote;
  });
}

// YAML takes this for a letter too, so a field would lose its indentation or its value.
bool has_no_break_spacing(std::string_view text) {
  return text.starts_with("\u00A0") || text.starts_with("-\u00A0") || text.contains(":\u00A0");
}

// The likeliest way out of an error on the line of that number, from 0.
std::string_view advice_on(std::string_view text, int line_number) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::string_view line = lines[std::clamp<size_t>(line_number, 0, lines.size() - 1)];
  if (std::ranges::any_of(kCurlyQuotes, [&](auto quote) { return line.contains(quote); })) {
    return "it has curly quotes, as a word processor types them; put text in straight ones";
  }
  if (text.contains("\u00A0")) {
    return "it has non-breaking spaces, as copied text may; use plain ones";
  }
  if (text.contains("\n\t") || line.contains(" \t")) {
    return "it mixes tabs and spaces; indent with spaces";
  }
  return "in YAML, indent with spaces, and put text with braces or colons in double quotes";
}

class Converter {
 public:
  explicit Converter(const IsText& is_text) : is_text_(is_text) {}

  Json convert(const YAML::Node& node, bool as_text, int depth) {
    bytes_ += kBytesOfANode + (node.IsScalar() ? node.Scalar().size() : 0);
    if (depth > kDeepestJson || bytes_ > kMaxExpandedBytes) {
      throw YAML::Exception(node.Mark(), "it nests or repeats itself too much");
    }
    if (node.IsScalar()) {
      const bool is_plain = node.Tag() == "?";
      if (is_plain && opens_with_curly_quote(node.Scalar())) {
        throw YAML::Exception(node.Mark(), "a quote is curly");
      }
      if (is_plain && has_no_break_spacing(node.Scalar())) {
        throw YAML::Exception(node.Mark(), "a space is not a plain one");
      }
      return is_plain && !as_text ? from_plain(node.Scalar()) : Json(node.Scalar());
    }
    if (node.IsSequence()) {
      Json items = Json::array();
      for (const YAML::Node& item : node) items.push_back(convert(item, as_text, depth + 1));
      return items;
    }
    return node.IsMap() ? convert_map(node, depth) : Json();
  }

 private:
  Json convert_map(const YAML::Node& node, int depth) {
    Json fields = Json::object();
    for (const auto& field : node) {
      const Json key = convert(field.first, true, depth + 1);
      if (!key.is_string()) throw YAML::Exception(field.first.Mark(), "a key must be text");
      const auto& name = key.get_ref<const std::string&>();
      if (fields.contains(name)) {
        throw YAML::Exception(field.first.Mark(),
                              fmt::format("'{}' is given twice", excerpt(name)));
      }
      fields[name] = convert(field.second, is_text_(name), depth + 1);
    }
    return fields;
  }

  const IsText& is_text_;
  size_t bytes_ = 0;
};

// Readers disagree on which plain words are numbers or truths, so only the safest stay bare.
void emit_text(YAML::Emitter& out, const std::string& text) {
  const bool is_word = text.size() > 1 && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                       from_plain(text).is_string();
  if (!is_word) out << YAML::DoubleQuoted;
  out << text;
}

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_string()) return emit_text(out, value);
  if (!value.is_structured()) {
    value.is_null() ? out << YAML::Null : out << value.dump();
    return;
  }
  if (value.empty()) out << YAML::Flow;
  out << (value.is_object() ? YAML::BeginMap : YAML::BeginSeq);
  for (const auto& item : value.items()) {
    if (value.is_object()) emit_text(out, item.key());
    emit(out, item.value());
  }
  out << (value.is_object() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

std::string dump_yaml(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  return std::string(out.c_str()) + "\n";
}

Json parse_yaml(std::string_view text, std::string_view source, const IsText& is_text) {
  try {
    // Load would silently stop at the end of the first document.
    const YAML::Node document = YAML::Load(std::string(text));
    const size_t divider = text.find("\n---", std::max(document.Mark().pos, 0));
    if (!document.IsNull() && divider != std::string_view::npos &&
        !trim(text.substr(divider + 4)).empty()) {
      fail(ErrorKind::Invalid, "{} holds more than one YAML document; keep one", source);
    }
    return Converter(is_text).convert(document, false, 0);
  } catch (const YAML::Exception& error) {
    fail(ErrorKind::Invalid, "{}, line {}: {} ({})", source, error.mark.line + 1, error.msg,
         advice_on(text, error.mark.line));
  }
}

}  // namespace paddock
