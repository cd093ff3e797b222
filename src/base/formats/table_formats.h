#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/formats/table_reader.h"

// The inside of read_table.
namespace paddock {

inline constexpr size_t kMaxTitleLines = 100;

// Where the columns asked for are, among the names in a header or a JSON object.
struct ColumnMatch {
  std::vector<std::optional<size_t>> places;
  std::vector<std::string> missing;  // of the required ones
  std::string repeated;

  // Empty if all is well.
  std::string complaint(std::span<const std::string> names) const;
};
ColumnMatch match_columns(std::span<const TableColumn> columns, std::span<const std::string> names);

bool has_csv_header(std::string_view text, std::span<const TableColumn> columns);

// Both take text as user_text gives it. The JSON begins at `start`, below any titles.
void read_csv_rows(std::string_view text, std::string_view source,
                   std::span<const TableColumn> columns, const RowSink& on_row);
void read_json_rows(std::string_view text, size_t start, std::string_view source,
                    std::span<const TableColumn> columns, const RowSink& on_row);

}  // namespace paddock
