#pragma once

#include <array>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json/field_reader.h"
#include "base/json/json_values.h"
#include "base/json/object_text.h"

// A record declares each field once, as a row of a table. Its JSON, its limits, its flags, its form
// and its schema are loops over that table.
namespace paddock {

struct NumberRange {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  bool excludes_min = false;
  std::optional<double> off;  // the value at which the setting does nothing
};

// How people enter a field, on a command line or in a form.
enum class FieldInput {
  Plain,
  Escaped,  // may hold line breaks, which are typed as \n; any other text is one trimmed line
  Secret,   // never written or shown
  Hidden,   // filled in by a program, so it has no flag and no visible control
};

struct FieldOptions {
  std::optional<NumberRange> range;
  std::span<const std::string_view> choices;         // for a text, or for each item of a list
  size_t max_bytes = 4096;                           // of a line, or of an object as JSON
  void (*check)(const std::string& line) = nullptr;  // throws an Error to refuse it
  bool is_required = false;
  std::string_view example;  // in an empty control, and in the complaint that it is required
  std::string_view alias;    // another name that is read
  FieldInput input = FieldInput::Plain;
  std::string_view value_name;  // of a text in --help, such as "MODEL"
};

enum class FieldType { Boolean, Integer, Number, Text, List, OptionalList, Object };

// The part of a row that does not depend on the record's type.
struct FieldInfo : FieldOptions {
  std::string_view name;
  FieldType type;
  std::string_view label;
  std::string_view help;  // without a full stop

  bool is_number() const { return type == FieldType::Integer || type == FieldType::Number; }
  bool is_list() const { return type == FieldType::List || type == FieldType::OptionalList; }

  // Such as "The longest reply; from 1 to 4096".
  std::string help_with_range() const;

  // Gives `take` the field's value, if it is present and of the right type. Notes each fault, and
  // any Error that `take` throws.
  void read_value(FieldReader& fields, const std::function<void(const Json&)>& take) const;

  // Notes a number that is out of range, under `path` ("generation_params.") plus the name.
  void check_range(const Json& value, Problems& problems, std::string_view path = "") const;
};

// Stands in for a member, where a text is not kept as it is written.
template <typename Record>
struct TextCodec {
  void (*parse)(const std::string& text, Record& record);  // throws an Error to refuse it
  std::string (*print)(const Record& record);
};

// One row. The field's type is its member's, and its default is what a new Record holds.
template <typename Record>
class RecordField : public FieldInfo {
 public:
  using List = std::vector<std::string>;
  using Member = std::variant<bool Record::*, int Record::*, double Record::*,
                              std::string Record::*, TextCodec<Record>, List Record::*,
                              std::optional<List> Record::*, ObjectText Record::*>;

  constexpr RecordField(std::string_view name, Member member, std::string_view label,
                        std::string_view help, const FieldOptions& options = {})
      : FieldInfo{options, name, kMemberTypes.at(member.index()), label, help}, member_(member) {}

  Json value_in(const Record& record) const {
    return std::visit([&](auto member) { return get(record, member); }, member_);
  }

  Json default_value() const { return value_in(Record()); }

  // An absent field leaves the record as it is.
  void read(FieldReader& fields, Record& record) const {
    read_value(fields, [&](const Json& value) {
      std::visit([&](auto member) { set(record, member, value); }, member_);
    });
  }

 private:
  static constexpr std::array kMemberTypes{
      FieldType::Boolean, FieldType::Integer, FieldType::Number,       FieldType::Text,
      FieldType::Text,    FieldType::List,    FieldType::OptionalList, FieldType::Object};

  static Json get(const Record& record, auto member) { return record.*member; }
  static Json get(const Record& record, TextCodec<Record> codec) { return codec.print(record); }
  static Json get(const Record& record, std::optional<List> Record::* member) {
    return or_null(record.*member);
  }
  static Json get(const Record& record, ObjectText Record::* member) {
    return (record.*member).empty() ? Json() : (record.*member).json();
  }

  static void set(Record& record, auto member, const Json& value) { value.get_to(record.*member); }
  static void set(Record& record, TextCodec<Record> codec, const Json& value) {
    codec.parse(value.get<std::string>(), record);
  }
  static void set(Record& record, std::optional<List> Record::* member, const Json& value) {
    record.*member = value.get<List>();
  }
  static void set(Record& record, ObjectText Record::* member, const Json& value) {
    record.*member = ObjectText(value);
  }

  Member member_;
};

}  // namespace paddock
