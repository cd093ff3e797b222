#include "text/control_guard.h"

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "base/utf8.h"

namespace paddock::text {
namespace {

constexpr std::string_view kMarkBytes = "\uFDD0";

bool any_starts_with(std::span<const std::string> sorted, std::string_view start) {
  const auto found = std::ranges::lower_bound(sorted, start);
  return found != sorted.end() && found->starts_with(start);
}

// The length of the longest word that `text` starts with, or 0.
size_t longest_match(std::span<const std::string> sorted, std::string_view text) {
  size_t longest = 0;
  for (size_t length = 1; length <= text.size(); ++length) {
    const std::string_view start = text.substr(0, length);
    if (!any_starts_with(sorted, start)) break;
    if (std::ranges::binary_search(sorted, start)) longest = length;
  }
  return longest;
}

}  // namespace

ControlGuard::ControlGuard(std::vector<std::string> controls, std::vector<std::string> ordinary)
    : controls_(std::move(controls)), ordinary_(std::move(ordinary)) {
  std::ranges::sort(controls_);
  std::ranges::sort(ordinary_);
  for (const std::string& control : controls_) {
    first_bytes_.set(static_cast<unsigned char>(control[0]));
    longest_control_ = std::max(longest_control_, control.size());
  }
}

void ControlGuard::append(std::string& guarded, std::string_view text) const {
  if (!text.empty() && ends_inside_a_control(guarded)) guarded += kMarkBytes;
  while (!text.empty()) {
    const auto [state, length] = scan_utf8(text);
    std::string_view taken = text.substr(0, length);
    if (state != Utf8Start::State::Whole || taken == kMarkBytes) {
      append_utf8(guarded, kReplacementCharacter);
    } else if (!first_bytes_[static_cast<unsigned char>(text[0])] ||
               !any_starts_with(controls_, taken)) {
      guarded += taken;
    } else if (const size_t whole = ordinary_token_at(text); whole > 0) {
      taken = text.substr(0, whole);
      guarded += taken;
    } else {
      guarded.append(taken).append(kMarkBytes);
    }
    text.remove_prefix(taken.size());
  }
}

std::string ControlGuard::guard(std::string_view text) const {
  std::string guarded;
  append(guarded, text);
  return guarded;
}

std::string ControlGuard::without_marks(std::string_view guarded) {
  return replace_all(guarded, kMarkBytes, "");
}

// As "<{user_name}>" does, where the name "s" would complete "<s>".
bool ControlGuard::ends_inside_a_control(std::string_view text) const {
  for (size_t length = 1; length < longest_control_ && length <= text.size(); ++length) {
    const std::string_view end = text.substr(text.size() - length);
    if (any_starts_with(controls_, end) && !std::ranges::binary_search(controls_, end)) return true;
  }
  return false;
}

size_t ControlGuard::ordinary_token_at(std::string_view text) const {
  return longest_match(controls_, text) > 0 ? 0 : longest_match(ordinary_, text);
}

}  // namespace paddock::text
