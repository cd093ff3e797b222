#include "server/deploy/kube/log_cursor.h"

#include <algorithm>

#include "base/strings.h"

namespace paddock::deploy::kube {

std::string_view LogCursor::since() const {
  return std::string_view(last_output_).substr(0, last_output_.find(' '));
}

LogCursor::News LogCursor::advance(std::string_view log) {
  std::vector<std::string_view> lines = split(log, '\n');
  lines.pop_back();

  // It is absent at first, from a reading that broke off, and once the log has been rotated.
  const auto seen = std::ranges::find(lines, last_output_);
  if (seen != lines.end()) {
    lines.erase(lines.begin(), seen + 1);
  } else {
    std::erase_if(lines, [&](std::string_view line) { return line < since(); });
  }

  News news;
  for (const std::string_view line : lines) {
    const std::string_view content = line.substr(line.find(' ') + 1);
    const bool is_output = content.starts_with('{');
    (is_output ? news.output : news.errors).emplace_back(content);
    if (is_output) last_output_ = line;
  }
  return news;
}

}  // namespace paddock::deploy::kube
