#include "base/json/field_reader.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/json/json_values.h"
#include "base/strings.h"

namespace paddock {
namespace {

std::optional<int64_t> whole_number(const Json& value) {
  if (value.is_number_unsigned() && !std::in_range<int64_t>(value.get<uint64_t>())) return {};
  if (value.is_number_integer()) return value.get<int64_t>();
  if (!value.is_number_float()) return {};
  // Some writers have one number type, and give 8 as 8.0.
  const double real = value.get<double>();
  if (real != std::trunc(real) || std::abs(real) > 0x1p53) return {};
  return static_cast<int64_t>(real);
}

// For a field that JsonOutline has discarded.
[[noreturn]] void refuse_oversized(std::string_view path) {
  fail(ErrorKind::Invalid, "{} holds too many values; send fewer", path);
}

}  // namespace

FieldReader::FieldReader(const Json& object, Problems& problems, std::string path)
    : object_(object), problems_(problems), path_(std::move(path)) {
  if (object.is_discarded() && !path_.empty()) refuse_oversized(path_);
  if (!object.is_object() && !object.is_null()) {
    problems_.add(path_, "expected an object, got " + excerpt(dump_json(object)));
  }
}

const Json* FieldReader::find(std::string_view name) {
  known_.emplace_back(name);
  const Json& found = member(object_, name);
  if (found.is_discarded()) refuse_oversized(path_of(name));
  return found.is_null() ? nullptr : &found;
}

bool FieldReader::read(std::string_view name, bool& value) {
  const Json* found = find(name);
  if (found == nullptr) return false;
  if (!found->is_boolean()) return mistyped(name, "true or false", *found);
  value = found->get<bool>();
  return true;
}

bool FieldReader::read(std::string_view name, int64_t& value) {
  const Json* found = find(name);
  if (found == nullptr) return false;
  const auto number = whole_number(*found);
  if (!number) return mistyped(name, "a whole number", *found);
  value = *number;
  return true;
}

bool FieldReader::read(std::string_view name, int& value) {
  int64_t wide = 0;
  if (!read(name, wide)) return false;
  if (!std::in_range<int>(wide)) {
    complain(name, fmt::format("{} is out of range", wide));
    return false;
  }
  value = static_cast<int>(wide);
  return true;
}

bool FieldReader::read(std::string_view name, double& value) {
  const Json* found = find(name);
  if (found == nullptr) return false;
  if (!found->is_number()) return mistyped(name, "a number", *found);
  value = found->get<double>();
  return true;
}

bool FieldReader::read(std::string_view name, std::string& value) {
  const Json* found = find(name);
  if (found == nullptr) return false;
  if (!found->is_string()) return mistyped(name, "text", *found);
  value = found->get_ref<const std::string&>();
  return true;
}

bool FieldReader::read(std::string_view name, std::vector<std::string>& value) {
  const Json* found = find(name);
  if (found == nullptr) return false;
  // Iterating over a lone value visits it once.
  if (found->is_object() || !std::all_of(found->begin(), found->end(),
                                         [](const Json& item) { return item.is_string(); })) {
    return mistyped(name, "a list of texts", *found);
  }
  value.clear();
  for (const Json& item : *found) value.push_back(item.get_ref<const std::string&>());
  return true;
}

FieldReader FieldReader::nested(std::string_view name) {
  known_.emplace_back(name);
  return {member(object_, name), problems_, path_of(name)};
}

void FieldReader::refuse_unknown() {
  if (!object_.is_object()) return;
  // Looking for the nearest name is slow, and a body has room for a million unknown ones.
  constexpr size_t kMaxSuggestions = 50;
  size_t unknown = 0;
  for (const auto& [name, value] : object_.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(known_, name) != known_.end()) continue;
    const bool suggests = ++unknown <= kMaxSuggestions;
    complain(excerpt(name), "unknown field" + (suggests ? did_you_mean(name, known_) : ""));
  }
}

void FieldReader::complain(std::string_view name, std::string_view complaint) {
  problems_.add(path_of(name), complaint);
}

std::string FieldReader::path_of(std::string_view name) const {
  return path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name);
}

bool FieldReader::mistyped(std::string_view name, std::string_view expected, const Json& found) {
  complain(name, fmt::format("expected {}, got {}", expected, excerpt(dump_json(found))));
  return false;
}

}  // namespace paddock
