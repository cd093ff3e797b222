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

// Of the string, list or object that `text` starts with; or of all of it, if that never closes.
size_t value_length(std::string_view text) {
  int depth = 0;
  char quote = 0;  // of the open string, which may be Python's
  char previous = ',';
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote != 0) {
      if (letter == '\\') ++i;
      if (letter == quote) quote = 0;
    } else if (letter == '"' || (letter == '\'' && std::string_view("{[,:").contains(previous))) {
      quote = letter;
    } else if (letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
    if (depth == 0 && quote == 0) return i + 1;
    if (letter != ' ') previous = letter;
  }
  return text.size();
}

// An object's field, as it is written.
struct Member {
  std::string_view name;  // without its quotes
  std::string_view value;
};

// In their order, as far as they are sound. `object` starts with its brace.
std::vector<Member> members_of(std::string_view object) {
  std::vector<Member> members;
  for (std::string_view rest = after_remarks(object.substr(1)); rest.starts_with('"');) {
    const std::string_view name = rest.substr(0, value_length(rest));
    rest = trim(rest.substr(name.size()));
    if (!rest.starts_with(':')) break;
    rest = trim(rest.substr(1));
    const bool is_word = !std::string_view("\"[{").contains(rest.substr(0, 1));
    const std::string_view value =
        rest.substr(0, is_word ? rest.find_first_of(",}") : value_length(rest));
    members.push_back({name.substr(1, name.size() - 2), value});
    rest = trim(rest.substr(value.size()));
    if (!rest.starts_with(',')) break;
    rest = after_remarks(rest.substr(1));
  }
  return members;
}

// Finds where each object starts and ends, so that one at a time is parsed and has its line.
class JsonRows {
 public:
  JsonRows(std::string_view text, std::string_view source, std::span<const TableColumn> columns,
           const RowSink& on_row)
      : text_(text), columns_(columns), on_row_(on_row), row_{.source = source, .line = 1} {}

  // Objects and lists of them, one after another.
  void read_from(size_t start) {
    advance_to(start);
    if (text_[at_] == '{' && after_remarks(text_.substr(end_of_value(at_))).empty()) {
      const std::string_view object = text_.substr(at_, value_length(text_.substr(at_)));
      const std::vector<Member> members = members_of(object);
      if (is_by_column(members)) return read_by_column(object, members);
      if (enter_wrapper(members)) return read_list();
      refuse_other_layout(members);
    }
    while (skip_padding()) text_[at_] == '[' ? read_list() : read_object();
  }

 private:
  bool has_columns(std::span<const Member> members) const {
    std::vector<std::string> names;
    for (const Member& member : members) names.emplace_back(member.name);
    return match_columns(columns_, names).missing.empty();
  }

  // Moves to the list in a file such as {"votes": [{...}]}, if that is what this is.
  bool enter_wrapper(std::span<const Member> members) {
    const auto holds_rows = [](const Member& member) {
      return member.value.starts_with('[') && trim(member.value.substr(1)).starts_with('{');
    };
    if (std::ranges::count_if(members, holds_rows) != 1 || has_columns(members)) return false;
    advance_to(std::ranges::find_if(members, holds_rows)->value.data() - text_.data());
    return true;
  }

  // What pandas writes unless told otherwise: {"winner": {"0": "a", "1": "b"}, ...}.
  bool is_by_column(std::span<const Member> members) const {
    const auto is_column = [](const Member& member) {
      return member.value.starts_with('{') && member.value.ends_with('}');
    };
    return !members.empty() && std::ranges::all_of(members, is_column) && has_columns(members);
  }

  // Such as {"columns": [...], "data": [...]}, whose keys alone would make a puzzling message.
  void refuse_other_layout(std::span<const Member> members) const {
    const auto is_nested = [](const Member& member) {
      return member.value.find_first_of("[{") == 0;
    };
    if (members.size() < 2 || !std::ranges::all_of(members, is_nested) || has_columns(members))
      return;
    row_.refuse("expected an object for each row; from pandas, save with orient=\"records\"");
  }

  void read_by_column(std::string_view whole, std::span<const Member> members) {
    if (!Json::accept(mended_json(whole, Nan::AsNull))) {
      row_.refuse("the table is not valid JSON; is the file cut short?");
    }
    std::vector<std::vector<Member>> columns;
    for (const Member& member : members) {
      columns.push_back(members_of(member.value));
      if (!std::ranges::equal(columns.back(), columns.front(), {}, &Member::name, &Member::name)) {
        row_.refuse(fmt::format("the columns '{}' and '{}' have different rows",
                                excerpt(members.front().name), excerpt(member.name)));
      }
    }
    for (size_t index = 0; index < columns.front().size(); ++index) {
      std::string object;
      for (size_t i = 0; i < members.size(); ++i) {
        object += fmt::format(R"({}"{}": {})", i == 0 ? '{' : ',', members[i].name,
                              columns[i][index].value);
      }
      advance_to(columns.front()[index].value.data() - text_.data());
      deliver(object + '}');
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
                              excerpt(rest.substr(0, rest.find_first_of("\r\n")))));
    }
    const size_t end = end_of_value(at_);
    deliver(text_.substr(at_, end - at_));
    advance_to(end);
  }

  void deliver(std::string_view written_object) {
    Json object;
    try {
      object = parse_loose_json(written_object, "the row", Nan::AsNull);
    } catch (const Error& error) {
      row_.refuse(error.what());
    }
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

  size_t end_of_value(size_t start) const { return start + value_length(text_.substr(start)); }

  // False at the end of the text.
  bool skip_padding() {
    std::string_view rest = after_remarks(text_.substr(at_));
    while (rest.starts_with(',')) rest = after_remarks(rest.substr(1));
    advance_to(text_.size() - rest.size());
    return !rest.empty();
  }

  void advance_to(size_t end) {
    for (; at_ < end; ++at_) {
      const char letter = text_[at_];
      if (letter == '\n' || (letter == '\r' && !text_.substr(at_).starts_with("\r\n"))) ++row_.line;
    }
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
  JsonRows(text, source, columns, on_row).read_from(start);
}

}  // namespace paddock
