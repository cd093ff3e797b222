#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/formats/loose_json.h"
#include "base/formats/table_formats.h"
#include "base/formats/user_file.h"
#include "base/json/json.h"
#include "base/strings.h"

namespace paddock {
namespace {

// An object's field.
struct Member {
  std::string name;
  std::string json;  // its value
  size_t offset;     // of its value in the file
};

// Reads one object at a time, so that each has its line and a large file is never one tree.
class JsonRows {
 public:
  JsonRows(std::string_view text, std::string_view source, std::span<const TableColumn> columns,
           const RowSink& on_row)
      : text_(text), columns_(columns), on_row_(on_row), row_{.source = source, .line = 1} {}

  // Objects and lists of them, one after another.
  void read_from(size_t start) {
    advance_to(start);
    if (text_[at_] == '{' && after_padding(at_ + value_at(at_).length) == text_.size()) {
      const std::vector<Member> members = members_at(at_);
      if (is_by_column(members)) return read_by_column(members);
      if (enter_wrapper(members)) return read_list();
      refuse_other_layout(members);
    }
    while (skip_padding()) text_[at_] == '[' ? read_list() : read_object();
  }

 private:
  FirstValue value_at(size_t offset) const {
    try {
      return first_json5_value(text_.substr(offset), "the row", Nan::AsNull, row_.line);
    } catch (const Error& error) {
      row_.refuse(error.what());
    }
  }

  // Of an object that is known to be valid, in their order. None if a name has no quotes.
  std::vector<Member> members_at(size_t offset) const {
    std::vector<Member> members;
    for (offset = after_padding(offset + 1); text_[offset] != '}';) {
      if (text_[offset] != '"' && text_[offset] != '\'') return {};
      const FirstValue name = value_at(offset);
      offset = after_padding(offset + name.length + 1);
      FirstValue value = value_at(offset);
      members.push_back({Json::parse(name.json), std::move(value.json), offset});
      offset = after_padding(offset + value.length);
    }
    return members;
  }

  bool has_columns(std::span<const Member> members) const {
    std::vector<std::string> names;
    for (const Member& member : members) names.push_back(member.name);
    return match_columns(columns_, names).missing.empty();
  }

  // Moves to the list in a file such as {"votes": [{...}]}, if that is what this is.
  bool enter_wrapper(std::span<const Member> members) {
    const auto holds_rows = [](const Member& member) { return member.json.starts_with("[{"); };
    if (std::ranges::count_if(members, holds_rows) != 1 || has_columns(members)) return false;
    advance_to(std::ranges::find_if(members, holds_rows)->offset);
    return true;
  }

  // What pandas writes unless told otherwise: {"winner": {"0": "a", "1": "b"}, ...}.
  bool is_by_column(std::span<const Member> members) const {
    const auto is_column = [](const Member& member) { return member.json.starts_with('{'); };
    return !members.empty() && std::ranges::all_of(members, is_column) && has_columns(members);
  }

  // Such as {"columns": [...], "data": [...]}, whose keys alone would make a puzzling message.
  void refuse_other_layout(std::span<const Member> members) const {
    const auto is_nested = [](const Member& member) {
      return member.json.find_first_of("[{") == 0;
    };
    if (members.size() < 2 || !std::ranges::all_of(members, is_nested) || has_columns(members))
      return;
    row_.refuse("expected an object for each row; from pandas, save with orient=\"records\"");
  }

  void read_by_column(std::span<const Member> members) {
    std::vector<std::vector<Member>> columns;
    for (const Member& member : members) {
      columns.push_back(members_at(member.offset));
      if (!std::ranges::equal(columns.back(), columns.front(), {}, &Member::name, &Member::name)) {
        row_.refuse(fmt::format("the columns '{}' and '{}' have different rows",
                                excerpt(members.front().name), excerpt(member.name)));
      }
    }
    for (size_t index = 0; index < columns.front().size(); ++index) {
      Json object;
      for (size_t i = 0; i < members.size(); ++i) {
        object[members[i].name] = Json::parse(columns[i][index].json);
      }
      advance_to(columns.front()[index].offset);
      deliver(std::move(object));
    }
  }

  void read_list() {
    ++at_;
    while (skip_padding() && text_[at_] != ']') read_object();
    if (at_ == text_.size()) row_.refuse("the list never closes; is the file cut short?");
    ++at_;
  }

  void read_object() {
    if (text_[at_] != '{') {
      const std::string_view rest = text_.substr(at_);
      row_.refuse(fmt::format("expected a JSON object, and found '{}'",
                              excerpt(rest.substr(0, rest.find('\n')))));
    }
    const FirstValue object = value_at(at_);
    deliver(Json::parse(object.json));
    advance_to(at_ + object.length);
  }

  void deliver(Json object) {
    compose_texts(object);
    std::vector<std::string> names;
    std::vector<const Json*> values;
    for (const auto& [name, value] : object.items()) {
      names.push_back(name);
      values.push_back(&value);
    }
    if (names != names_ || match_.places.empty()) {
      names_ = std::move(names);
      match_ = match_columns(columns_, names_);
      if (const std::string complaint = match_.complaint(names_); !complaint.empty()) {
        row_.refuse(complaint);
      }
    }

    std::vector<TableCell> cells(columns_.size());
    std::vector<std::string> written(columns_.size());
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!match_.places[i]) continue;
      const Json& value = *values[*match_.places[i]];
      if (value.is_string()) {
        cells[i] = {value.get_ref<const std::string&>(), TableCell::Kind::Text};
      } else if (!value.is_null()) {
        written[i] = dump_json(value);
        cells[i] = {written[i], TableCell::Kind::Json};
      }
    }
    on_row_({row_.source, row_.line, cells});
  }

  // Passes over spaces, comments and commas.
  size_t after_padding(size_t offset) const {
    std::string_view rest = after_remarks(text_.substr(offset));
    while (rest.starts_with(',')) rest = after_remarks(rest.substr(1));
    return text_.size() - rest.size();
  }

  // False at the end of the text.
  bool skip_padding() {
    advance_to(after_padding(at_));
    return at_ < text_.size();
  }

  void advance_to(size_t end) {
    row_.line += std::ranges::count(text_.substr(at_, end - at_), '\n');
    at_ = end;
  }

  std::string_view text_;
  std::span<const TableColumn> columns_;
  const RowSink& on_row_;
  TableRow row_;  // with no cells: the line at `at_`
  size_t at_ = 0;
  std::vector<std::string> names_;  // of the last object, as most have the same
  ColumnMatch match_;
};

}  // namespace

void read_json_rows(std::string_view text, size_t start, std::string_view source,
                    std::span<const TableColumn> columns, const RowSink& on_row) {
  std::string respelt;
  if (inside_brackets(text.substr(start)).starts_with('\'')) {
    text = respelt = std::string(text.substr(0, start)) + python_as_json5(text.substr(start));
  }
  JsonRows(text, source, columns, on_row).read_from(start);
}

}  // namespace paddock
