#include "model/text/windows.h"

#include "base/encoding/utf8.h"
#include "base/strings.h"

namespace paddock::text {
namespace {

constexpr std::string_view kSpaces = " \t\n";

// The last place before `end` that is between words, unless that would halve the piece; then the
// first place from there on that is between characters.
size_t boundary_near(std::string_view text, size_t end) {
  const size_t space = text.find_last_of(kSpaces, end);
  if (space != std::string_view::npos && space > end / 2) return space;
  size_t place = 0;
  while (place < std::max<size_t>(end, 1)) place += scan_utf8(text.substr(place)).length;
  return place;
}

}  // namespace

std::vector<std::string_view> split_into_windows(std::string_view text, size_t max_tokens,
                                                 const CountText& count) {
  std::vector<std::string_view> windows;
  for (text = trim(text); !text.empty();) {
    const size_t fitting = keep_start(text, max_tokens, count).size();
    const size_t end = fitting == text.size() ? fitting : boundary_near(text, fitting);
    windows.push_back(trim(text.substr(0, end)));
    if (end == text.size()) break;
    text = trim(text.substr(boundary_near(text, end * 3 / 4)));
  }
  return windows;
}

}  // namespace paddock::text
