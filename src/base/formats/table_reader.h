#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"

// Reads the rows of a user's table, however it was saved: CSV with any common separator, JSON Lines
// or JSON, in any encoding that user_text knows. The content tells which, not the file's name.
namespace paddock {

// A column to read. Case, spaces, "-" and "_" in a name do not matter.
struct TableColumn {
  std::vector<std::string> names;  // the first of these that the table has
  bool required = true;
};

struct TableCell {
  enum class Kind {
    Absent,  // no such column or field, or null
    Text,
    Json,  // a JSON number, boolean, list or object, as JSON
  };
  // UTF-8 with composed accents. From CSV, without the spaces around it unless they are quoted.
  std::string_view text;
  Kind kind = Kind::Absent;
};

// It lasts only as long as the call that it is given to.
struct TableRow {
  std::string_view source;
  size_t line = 0;                   // where it starts, from 1
  std::span<const TableCell> cells;  // one for each column asked for, in that order

  std::string_view operator[](size_t column) const { return cells[column].text; }
  bool has(size_t column) const { return cells[column].kind != TableCell::Kind::Absent; }

  // As operator[], but it refuses the row if that cell, called `name`, is a list or an object.
  std::string_view text(size_t column, std::string_view name) const;

  std::string place() const;  // "SOURCE, line N"

  // Throws Invalid, with the place.
  [[noreturn]] void refuse(std::string_view complaint) const;
};

using RowSink = std::function<void(const TableRow&)>;

// Passes over blank rows, and over titles above the header. Any other row that cannot be read
// throws Invalid with its line, as does a missing required column. An empty file has no rows.
void read_table(std::string_view bytes, std::string_view source,
                std::span<const TableColumn> columns, const RowSink& on_row);

// "-" is standard input. A file may have up to 4 GB.
void read_table_file(const Path& path, std::span<const TableColumn> columns, const RowSink& on_row);

}  // namespace paddock
