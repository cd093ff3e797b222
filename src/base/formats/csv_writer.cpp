#include "base/formats/csv_writer.h"

#include <nlohmann/json.hpp>

#include <vector>

#include "base/encoding/utf8.h"
#include "base/strings.h"

namespace paddock {
namespace {

bool looks_like_formula(std::string_view text) {
  return text.find_first_of("\t\r") == 0 || trim(text).find_first_of("=+-@") == 0;
}

// Semicolons and tabs are quoted too, as some spreadsheets take them for the separator.
std::string text_cell(std::string text) {
  if (looks_like_formula(text)) text.insert(0, "'");
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos && trim(text) == text) return text;
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

std::string cell(const Json& value) {
  if (value.is_string()) return text_cell(to_valid_utf8(value.get_ref<const std::string&>()));
  if (value.is_structured()) return text_cell(dump_json(value));
  const std::string plain = dump_json(value);
  return plain == "null" ? "" : plain;
}

}  // namespace

std::string csv_row(std::span<const Json> cells) {
  std::string row;
  for (const Json& value : cells) {
    if (&value != cells.data()) row += ',';
    row += cell(value);
  }
  return row + "\r\n";
}

std::string csv_table(std::span<const std::string> columns, const Json& rows) {
  std::vector<Json> cells(columns.begin(), columns.end());
  std::string table = csv_row(cells);
  for (const Json& row : rows) {
    for (size_t i = 0; i < columns.size(); ++i) cells[i] = row.value(columns[i], Json());
    table += csv_row(cells);
  }
  return table;
}

}  // namespace paddock
