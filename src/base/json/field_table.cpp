#include "base/json/field_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/strings.h"

namespace paddock {
namespace {

std::string range_in_words(const NumberRange& range) {
  if (std::isfinite(range.max)) {
    return range.excludes_min ? fmt::format("above {} and at most {}", range.min, range.max)
                              : fmt::format("from {} to {}", range.min, range.max);
  }
  if (range.off == range.min) return fmt::format("{} (off) or more", range.min);
  const std::string off = range.off ? fmt::format(" ({} is off)", *range.off) : "";
  return range.excludes_min ? fmt::format("above {}{}", range.min, off)
                            : fmt::format("{} or more{}", range.min, off);
}

template <typename Value>
Json read_field_as(FieldReader& fields, std::string_view name) {
  Value value{};
  return fields.read(name, value) ? Json(std::move(value)) : Json();
}

// A flag or a form gives one as text.
Json read_object(FieldReader& fields, std::string_view name) {
  const Json* given = fields.find(name);
  if (given == nullptr) return nullptr;
  Json object = given->is_string() ? parse_if_json(given->get_ref<const std::string&>()) : *given;
  if (object.is_object()) return object;
  fields.complain(name, "expected a JSON object, got " + excerpt(dump_json(*given)));
  return nullptr;
}

// Null if the field is absent or of another type.
Json read_field_as(FieldType type, FieldReader& fields, std::string_view name) {
  if (type == FieldType::Boolean) return read_field_as<bool>(fields, name);
  if (type == FieldType::Integer) return read_field_as<int>(fields, name);
  if (type == FieldType::Number) return read_field_as<double>(fields, name);
  if (type == FieldType::Text) return read_field_as<std::string>(fields, name);
  if (type == FieldType::Object) return read_object(fields, name);
  return read_field_as<std::vector<std::string>>(fields, name);
}

// Text that may go in a header, a command's argument or a table's cell. Throws Invalid.
std::string checked_line(const FieldInfo& field, const std::string& text) {
  std::string line(trim(text));
  if (line.size() > field.max_bytes) {
    fail(ErrorKind::Invalid, "is longer than {} bytes", field.max_bytes);
  }
  if (std::ranges::any_of(line, [](unsigned char it) { return it < ' ' || it == 0x7F; })) {
    fail(ErrorKind::Invalid, "must be one line, without control characters");
  }
  if (field.check != nullptr) field.check(line);
  return line;
}

bool check_choices(const FieldInfo& field, const Json& value, FieldReader& fields) {
  bool are_known = true;
  const auto choices = std::ranges::to<std::vector<std::string>>(field.choices);
  // Iterating over a lone value visits it once.
  for (const Json& item : value) {
    const auto& text = item.get_ref<const std::string&>();
    if (std::ranges::contains(choices, text)) continue;
    fields.complain(field.name, fmt::format("'{}' is not one of {}{}", excerpt(text),
                                            fmt::join(choices, ", "), did_you_mean(text, choices)));
    are_known = false;
  }
  return are_known;
}

}  // namespace

std::string FieldInfo::help_with_range() const {
  return range ? fmt::format("{}; {}", help, range_in_words(*range)) : std::string(help);
}

void FieldInfo::read_value(FieldReader& fields,
                           const std::function<void(const Json&)>& take) const {
  const bool has_name = fields.find(name) != nullptr;
  const bool has_alias = !alias.empty() && fields.find(alias) != nullptr;
  if (has_name && has_alias) {
    fields.complain(alias, fmt::format("is another name for {}; give one of them", name));
  } else if (is_required && !has_name && !has_alias) {
    fields.complain(name, fmt::format("is required, such as {}", example));
  }

  const std::string_view given = has_alias && !has_name ? alias : name;
  Json value = read_field_as(type, fields, given);
  if (value.is_null()) return;
  try {
    if (!choices.empty()) {
      if (!check_choices(*this, value, fields)) return;
    } else if (type == FieldType::Text && input != FieldInput::Escaped) {
      value = checked_line(*this, value.get_ref<const std::string&>());
    } else if (type == FieldType::Object) {
      checked_line(*this, dump_json(value));
    }
    take(value);
  } catch (const Error& error) {
    fields.complain(given, error.what());
  }
}

void FieldInfo::check_range(const Json& value, Problems& problems, std::string_view path) const {
  if (!range) return;
  const double number = value;
  const bool meets_min = range->excludes_min ? number > range->min : number >= range->min;
  if (meets_min && number <= range->max && std::isfinite(number)) return;
  problems.add(fmt::format("{}{}", path, name),
               fmt::format("must be {}, not {}", range_in_words(*range), number));
}

}  // namespace paddock
