#include "storage/artifacts/s3/aws_xml.h"

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "base/encoding/utf8.h"
#include "base/strings.h"

namespace paddock::artifacts {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// `entity` is what stands between "&" and ";".
char32_t character_of(std::string_view entity) {
  static const std::map<std::string_view, char32_t> named{
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  if (named.contains(entity)) return named.at(entity);
  uint32_t number = kReplacementCharacter;
  if (entity.starts_with('#')) {
    const bool is_hex = entity.starts_with("#x");
    entity.remove_prefix(is_hex ? 2 : 1);
    std::from_chars(entity.data(), entity.data() + entity.size(), number, is_hex ? 16 : 10);
  }
  return number;
}

}  // namespace

std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string opening = fmt::format("<{}", name);
  const std::string closing = fmt::format("</{}>", name);
  std::vector<std::string_view> elements;
  for (size_t start = xml.find(opening); start != kNowhere; start = xml.find(opening)) {
    xml.remove_prefix(start + opening.size());
    if (!xml.starts_with('>') && !xml.starts_with(' ')) continue;
    xml.remove_prefix(xml.find('>') + 1);
    const size_t end = xml.find(closing);
    if (end == kNowhere) break;
    elements.push_back(xml.substr(0, end));
    xml.remove_prefix(end);
  }
  return elements;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> elements = xml_elements(xml, name);
  std::string_view rest = elements.empty() ? "" : elements.front();
  std::string text;
  while (true) {
    const size_t start = rest.find('&');
    const size_t end = rest.find(';', start);
    if (end == kNowhere) return text.append(rest);
    text.append(rest.substr(0, start));
    append_utf8(text, character_of(rest.substr(start + 1, end - start - 1)));
    rest.remove_prefix(end + 1);
  }
}

std::string escape_xml(std::string_view text) {
  return replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;");
}

std::optional<Time> parse_aws_time(std::string_view text) {
  using namespace std::chrono;
  if (text.size() < std::string_view("2025-05-16T04:49:42").size()) return std::nullopt;
  bool is_well_formed = true;
  const auto number = [&](size_t start, size_t digits, int max) {
    const int64_t value = parse_integer(text.substr(start, digits)).value_or(-1);
    is_well_formed = is_well_formed && value >= 0 && value <= max;
    return static_cast<int>(value);
  };
  const year_month_day date = year(number(0, 4, 9999)) / number(5, 2, 12) / number(8, 2, 31);
  const seconds time =
      hours(number(11, 2, 23)) + minutes(number(14, 2, 59)) + seconds(number(17, 2, 59));
  if (!is_well_formed || !date.ok()) return std::nullopt;
  return sys_days(date) + time;
}

}  // namespace paddock::artifacts
