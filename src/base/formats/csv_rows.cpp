#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/bridge/bridge.h"
#include "base/encoding/unicode.h"
#include "base/formats/table_formats.h"
#include "base/strings.h"

namespace paddock {
namespace {

constexpr size_t kMaxHead = size_t{1} << 20U;

// No text has a NUL, so with this for a separator a line is one cell.
constexpr char kNoSeparator = '\0';

using Cells = std::span<const std::string_view>;

// `on_record` returns false to stop.
void read_records(std::string_view text, char separator,
                  const std::function<bool(const bridge::CsvRecord&, Cells)>& on_record) {
  std::vector<std::string_view> cells;
  auto cut = [&](const bridge::CsvRecord& record) {
    cells.clear();
    for (size_t i = 0, start = 0; i < record.cells; start = record.ends[i++]) {
      cells.emplace_back(record.bytes + start, record.ends[i] - start);
    }
    return on_record(record, cells);
  };
  const bridge::OnRecord call = [](void* context, const bridge::CsvRecord* record) {
    return (*static_cast<decltype(cut)*>(context))(*record);
  };
  paddock_csv_read(bridge::lend(text), separator, call, &cut);
}

struct Header {
  char separator = ',';
  size_t line = 0;
  std::vector<std::string> names;
  ColumnMatch match;

  // Lower is better: fewest missing columns, then the earliest line, then the most columns.
  auto badness() const {
    const bool is_whole = match.missing.empty();
    return std::tuple(match.missing.size(), is_whole ? line : 0, -std::ssize(names));
  }
};

bool is_blank(Cells cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return trim(cell).empty(); });
}

// Excel's "sep=;" on the first line names the separator.
std::string separators_to_try(std::string_view text) {
  const std::string start = replace_all(to_lower(text.substr(0, 6)), "\"", "");
  if (start.starts_with("sep=") && start.size() > 4 && start[4] != '\n') return {start[4]};
  return {kNoSeparator, ',', '\t', ';', '|'};
}

// The columns that are asked for give away both the separator and where the titles end.
Header find_header(std::string_view text, std::span<const TableColumn> columns) {
  std::optional<Header> best;
  for (const char separator : separators_to_try(text)) {
    read_records(text.substr(0, kMaxHead), separator, [&](const auto& record, Cells cells) {
      if (record.line > kMaxTitleLines) return false;
      if (is_blank(cells) || record.quotes_in_bad_cell > 0) return true;
      Header header{separator, record.line, {cells.begin(), cells.end()}};
      header.match = match_columns(columns, header.names);
      if (!best || header.badness() < best->badness()) best = std::move(header);
      return true;
    });
  }
  return best.value_or(Header{.line = 1, .match = match_columns(columns, {})});
}

// Joining files leaves their headers inside, perhaps each after a byte-order mark.
bool repeats_header(Cells cells, const Header& header) {
  return std::ranges::equal(cells, header.names, [](std::string_view cell, const auto& name) {
    return cell == name || (cell.starts_with("\uFEFF") && cell.substr(3) == name);
  });
}

// The line under the header of a Markdown table.
bool is_rule(Cells cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) {
    return cell.empty() ||
           (cell.contains("--") && cell.find_first_not_of("-:") == std::string::npos);
  });
}

}  // namespace

bool has_csv_header(std::string_view text, std::span<const TableColumn> columns) {
  return find_header(text, columns).match.missing.empty();
}

void read_csv_rows(std::string_view text, std::string_view source,
                   std::span<const TableColumn> columns, const RowSink& on_row) {
  const Header header = find_header(text, columns);
  std::vector<TableCell> wanted(columns.size());
  std::vector<std::string> recomposed(columns.size());
  TableRow row{source, header.line, wanted};
  if (const std::string complaint = header.match.complaint(header.names); !complaint.empty()) {
    row.refuse(complaint);
  }

  const size_t width = header.names.size();
  read_records(text, header.separator, [&](const bridge::CsvRecord& record, Cells cells) {
    row.line = record.line;
    if (row.line <= header.line) return true;
    if (record.quotes_in_bad_cell > 0) {
      row.refuse(record.quotes_in_bad_cell % 2 == 1
                     ? "a quote opens here and never closes"
                     : "text follows a closing quote; double a quote within a cell");
    }
    if (is_blank(cells) || (width > 1 && repeats_header(cells, header))) return true;
    if (header.separator == '|' && row.line == header.line + 1 && is_rule(cells)) return true;
    if (cells.size() > width && !is_blank(cells.subspan(width))) {
      row.refuse(
          fmt::format("{} cells under a header of {}; quote a cell that has a separator in it",
                      cells.size(), width));
    }
    for (size_t i = 0; i < wanted.size(); ++i) {
      const std::optional<size_t> place = header.match.places[i];
      const bool is_there = place && *place < cells.size();
      if (!is_there && columns[i].required) {
        row.refuse(fmt::format("the row ends before '{}'", header.names[*place]));
      }
      wanted[i] = is_there ? TableCell{cells[*place], TableCell::Kind::Text} : TableCell{};
      if (may_be_decomposed(wanted[i].text)) {
        wanted[i].text = recomposed[i] = composed(wanted[i].text);
      }
    }
    on_row(row);
    return true;
  });
}

}  // namespace paddock
