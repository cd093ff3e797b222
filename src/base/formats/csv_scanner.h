#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

// Cuts CSV (RFC 4180, with any separator and line ends) into records. It copies only those cells
// that have an escape in them. Spaces around a cell are dropped unless they are within its quotes.
class CsvScanner {
 public:
  CsvScanner(std::string_view text, char separator) : text_(text), separator_(separator) {}

  // Moves to the next record. False at the end.
  bool next();

  // Of the present record.
  std::span<const std::string_view> cells() const { return cells_; }
  size_t line() const { return line_; }
  std::string_view fault() const { return fault_; }  // empty unless its quotes are broken

 private:
  bool ends_cell(char letter) const;
  void skip_spaces();
  std::string_view plain_cell();
  std::string_view quoted_cell();

  std::string_view text_;
  char separator_;
  size_t at_ = 0;
  size_t line_ = 0;
  size_t next_line_ = 1;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
  std::string_view fault_;
};

}  // namespace paddock
