#include "model/text/thoughts/thought_splitter.h"

#include <algorithm>
#include <utility>

namespace paddock::text {
namespace {

constexpr std::string_view kWhitespace = " \t\r\n";
constexpr size_t kMaxHeldWhitespace = 64;

size_t leading_whitespace(std::string_view text) {
  return std::min(text.find_first_not_of(kWhitespace), text.size());
}

size_t trailing_whitespace(std::string_view text) {
  return text.size() - (text.find_last_not_of(kWhitespace) + 1);
}

}  // namespace

ThoughtSplitter::ThoughtSplitter(std::span<const ThoughtMarks> marks)
    : marks_(marks), phase_(marks.empty() ? Phase::Reply : Phase::Undecided) {}

ThoughtSplitter ThoughtSplitter::within(const ThoughtMarks& marks) {
  ThoughtSplitter splitter;
  splitter.opened_ = &marks;
  splitter.phase_ = Phase::Thought;
  return splitter;
}

ThoughtSplitter::Parts ThoughtSplitter::push(std::string_view bytes, bool is_control) {
  if (!is_control || phase_ == Phase::Undecided ||
      (phase_ == Phase::Thought && opened_->close.contains(bytes))) {
    held_ += bytes;
  }
  if (phase_ == Phase::Undecided) {
    if (!is_control) held_text_ += bytes;
    decide();
  }
  Parts parts;
  if (phase_ == Phase::Thought) parts.thought = take_thought();
  if (phase_ == Phase::Pause) {
    held_.erase(0, leading_whitespace(held_));
    if (!held_.empty()) phase_ = Phase::Reply;
  }
  if (phase_ == Phase::Reply) parts.reply = std::exchange(held_, "");
  return parts;
}

ThoughtSplitter::Parts ThoughtSplitter::finish() {
  if (phase_ == Phase::Undecided) return {.reply = std::move(held_text_)};
  held_.resize(held_.size() - trailing_whitespace(held_));
  return {.thought = std::move(held_)};
}

void ThoughtSplitter::decide() {
  const size_t blank = leading_whitespace(held_);
  const std::string_view start = std::string_view(held_).substr(blank);
  bool may_open = false;
  for (const ThoughtMarks& marks : marks_) {
    if (blank > kMaxHeldWhitespace) break;
    if (start.starts_with(marks.open)) {
      held_.erase(0, blank + marks.open.size());
      opened_ = &marks;
      phase_ = Phase::Thought;
      return;
    }
    may_open = may_open || marks.open.starts_with(start);
  }
  if (may_open) return;
  held_ = std::move(held_text_);
  phase_ = Phase::Reply;
}

std::string ThoughtSplitter::take_thought() {
  if (!has_begun_) held_.erase(0, leading_whitespace(held_));
  const std::string& close = opened_->close;
  const std::string_view held = held_;
  size_t end = held.find(close);
  const bool is_over = end != std::string_view::npos;
  if (!is_over) {
    end = held.size() - std::min(held.size(), close.size());
    while (!close.starts_with(held.substr(end))) ++end;
  }
  const size_t blank = std::min(trailing_whitespace(held.substr(0, end)), kMaxHeldWhitespace);
  std::string thought(held.substr(0, end - blank));
  has_begun_ = has_begun_ || !thought.empty();
  held_.erase(0, is_over ? end + close.size() : thought.size());
  if (is_over) phase_ = Phase::Pause;
  return thought;
}

}  // namespace paddock::text
