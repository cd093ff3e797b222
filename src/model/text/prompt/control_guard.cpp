#include "model/text/prompt/control_guard.h"

#include <algorithm>
#include <span>

#include "base/encoding/utf8.h"
#include "base/strings.h"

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

// "<name>" or "</name>", or nothing.
std::string_view plain_tag_at(std::string_view text) {
  const size_t name = text.starts_with("</") ? 2 : 1;
  const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", name);
  const bool is_tag = text.starts_with('<') && end > name && end < text.size() && text[end] == '>';
  return is_tag ? text.substr(0, end + 1) : "";
}

bool is_subsequence(std::string_view word, std::string_view text) {
  for (const char letter : word) {
    const size_t found = text.find(letter);
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + 1);
  }
  return true;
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
    } else if (const size_t whole = harmless_tag_at(text); whole > 0) {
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

// Templates look for tags such as "</think>" in a message, and a mark would hide them. A tag is
// harmless if no control token can be made by deleting letters from it.
size_t ControlGuard::harmless_tag_at(std::string_view text) const {
  if (longest_match(controls_, text) > 0) return 0;
  if (const size_t token = longest_match(ordinary_, text); token > 0) return token;
  const std::string_view tag = plain_tag_at(text);
  const auto is_hidden = [&](const std::string& control) { return is_subsequence(control, tag); };
  return tag.empty() || std::ranges::any_of(controls_, is_hidden) ? 0 : tag.size();
}

}  // namespace paddock::text
