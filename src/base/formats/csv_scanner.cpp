#include "base/formats/csv_scanner.h"

#include <algorithm>

#include "base/strings.h"

namespace paddock {

bool CsvScanner::next() {
  if (at_ >= text_.size()) return false;
  cells_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  fault_ = {};
  line_ = next_line_;
  char ending = 0;
  do {
    skip_spaces();
    cells_.push_back(at_ < text_.size() && text_[at_] == '"' ? quoted_cell() : plain_cell());
    if (at_ == text_.size()) return true;
    ending = text_[at_++];
  } while (ending != '\n' && ending != '\r');
  if (ending == '\r' && at_ < text_.size() && text_[at_] == '\n') ++at_;
  ++next_line_;
  return true;
}

bool CsvScanner::ends_cell(char letter) const {
  return letter == separator_ || letter == '\n' || letter == '\r';
}

void CsvScanner::skip_spaces() {
  while (at_ < text_.size() && text_[at_] == ' ') ++at_;
}

std::string_view CsvScanner::plain_cell() {
  const char* const start = text_.data() + at_;
  const char* const limit = text_.data() + text_.size();
  const char* end = start;
  while (end != limit && !ends_cell(*end)) ++end;
  at_ += end - start;
  while (end != start && end[-1] == ' ') --end;
  return {start, end};
}

std::string_view CsvScanner::quoted_cell() {
  const size_t start = at_ + 1;
  bool has_escape = false;
  size_t end = text_.find('"', start);
  while (end != std::string_view::npos && text_.substr(end).starts_with("\"\"")) {
    has_escape = true;
    end = text_.find('"', end + 2);
  }
  if (end == std::string_view::npos) {
    fault_ = "a quote opens here and never closes";
    return plain_cell();
  }

  std::string_view cell = text_.substr(start, end - start);
  if (has_escape || cell.contains('\r')) {
    cell = unescaped_.emplace_back(
        replace_all(replace_all(replace_all(cell, "\"\"", "\""), "\r\n", "\n"), "\r", "\n"));
  }
  next_line_ += std::ranges::count(cell, '\n');
  at_ = end + 1;
  if (!plain_cell().empty()) fault_ = "text follows a closing quote; double a quote within a cell";
  return cell;
}

}  // namespace paddock
