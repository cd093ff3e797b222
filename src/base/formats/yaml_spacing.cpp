#include "base/formats/yaml_spacing.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/strings.h"

namespace paddock {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00A0";

// Wide enough that a tab sets a list item's later keys level with its first, after "- ".
constexpr size_t kTabWidth = 2;

// Removes the line's indentation, as far as `max` columns, and returns its width.
size_t take_indentation(std::string_view& line, bool tabs_indent, size_t max) {
  size_t width = 0;
  while (width < max) {
    const bool is_tab = tabs_indent && line.starts_with('\t');
    const bool is_no_break = line.starts_with(kNoBreakSpace);
    if (!is_tab && !is_no_break && !line.starts_with(' ')) break;
    width += is_tab ? kTabWidth : 1;
    line.remove_prefix(is_no_break ? kNoBreakSpace.size() : 1);
  }
  return width;
}

std::string with_space_after_key(std::string_view line) {
  const size_t mark = line.starts_with("-\u00A0") ? 0 : line.find_first_of(":\"'");
  if (mark == std::string_view::npos || line[mark] == '"' || line[mark] == '\'') {
    return std::string(line);
  }
  std::string_view value = line.substr(mark + 1);
  const size_t gap = take_indentation(value, false, value.size());
  return std::string(line.substr(0, mark + 1)).append(gap, ' ').append(value);
}

// Such as "memory_template: |-".
bool opens_block(std::string_view line) {
  line = trim(line.substr(0, line.find(" #")));
  const std::string_view last_word = line.substr(line.find_last_of(" \t") + 1);
  return (last_word.starts_with('|') || last_word.starts_with('>')) &&
         last_word.find_first_not_of("+-123456789", 1) == std::string_view::npos;
}

// A block of text under a key.
struct Block {
  size_t key_indentation = 0;
  size_t indentation = std::string_view::npos;  // that of its first line
};

}  // namespace

std::string with_plain_spacing(std::string_view yaml) {
  const std::vector<std::string_view> lines = split(yaml, '\n');
  const bool tabs_indent = std::ranges::none_of(lines, [](std::string_view line) {
    return line.starts_with(' ') && !trim(line).empty() && !trim(line).starts_with('#');
  });
  std::string plain;
  std::optional<Block> block;
  for (std::string_view line : lines) {
    const size_t width =
        take_indentation(line, tabs_indent, block ? block->indentation : std::string_view::npos);
    if (block && !line.empty()) {
      block->indentation = std::min(block->indentation, width);
      if (width <= block->key_indentation) block.reset();
    }
    const std::string rest = block ? std::string(line) : with_space_after_key(line);
    if (!block && opens_block(rest)) block = Block{.key_indentation = width};
    plain.append(width, ' ').append(rest).append("\n");
  }
  plain.pop_back();
  return plain;
}

}  // namespace paddock
