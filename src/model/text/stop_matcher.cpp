#include "model/text/stop_matcher.h"

#include <algorithm>

#include "base/encoding/utf8.h"

namespace paddock::text {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

}  // namespace

StopMatcher::StopMatcher(std::span<const std::string> stopping_words)
    : words_(stopping_words.begin(), stopping_words.end()) {
  std::erase(words_, "");
  // Of two words that end together, the longer starts first.
  std::ranges::sort(words_, std::greater{}, &std::string::size);
}

std::string StopMatcher::push(std::string_view bytes) {
  if (stopped_) return "";
  unfinished_ += bytes;
  std::string_view rest = unfinished_;
  while (!rest.empty() && !stopped_) {
    const auto [state, length] = scan_utf8(rest);
    if (state == Utf8Start::State::Unfinished) break;
    append(state == Utf8Start::State::Whole ? rest.substr(0, length) : kReplacement);
    rest.remove_prefix(length);
  }
  unfinished_.erase(0, unfinished_.size() - rest.size());
  if (stopped_) return release(text_.size());

  const auto may_start_a_word = [&](size_t start) {
    const std::string_view tail = std::string_view(text_).substr(start);
    return std::ranges::any_of(words_, [&](auto& word) { return word.starts_with(tail); });
  };
  size_t certain = released_;
  while (certain < text_.size() && !may_start_a_word(certain)) ++certain;
  return release(certain);
}

std::string StopMatcher::finish() {
  if (!stopped_ && !unfinished_.empty()) append(kReplacement);
  unfinished_.clear();
  return release(text_.size());
}

void StopMatcher::append(std::string_view character) {
  text_ += character;
  const auto found =
      std::ranges::find_if(words_, [&](auto& word) { return text_.ends_with(word); });
  if (found == words_.end()) return;
  text_.resize(std::max(released_, text_.size() - found->size()));
  stopped_ = true;
}

std::string StopMatcher::release(size_t end) {
  std::string certain = text_.substr(released_, end - released_);
  released_ = end;
  return certain;
}

}  // namespace paddock::text
