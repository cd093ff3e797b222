#include "cli/line_reader.h"

#include <iostream>
#include <iterator>

#include "base/encoding/text_file.h"
#include "base/strings.h"

namespace paddock::cli {

std::optional<std::string> LineReader::next() {
  std::string bytes;
  if (lines_.empty() && std::getline(std::cin, bytes)) {
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
      // In UTF-16 a newline's byte may be half of any character, so the text is read whole.
      if (!std::cin.eof()) bytes += '\n';
      bytes.append(std::istreambuf_iterator<char>(std::cin), {});
    }
    const std::string text = decode_text(bytes);
    for (const std::string_view line : split(text, '\n')) lines_.emplace_back(trim(line));
  }
  if (lines_.empty()) return std::nullopt;
  std::string line = std::move(lines_.front());
  lines_.pop_front();
  return line;
}

}  // namespace paddock::cli
