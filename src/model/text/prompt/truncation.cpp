#include "model/text/prompt/truncation.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/error.h"
#include "base/rounding.h"

namespace paddock::text {
namespace {

constexpr size_t kUsualBytesPerToken = 4;

// The largest n in [1, most] that fits, or 0. It looks near `guess` first: each look is costly.
size_t largest_fit(size_t max, size_t guess, const std::function<bool(size_t)>& fits) {
  size_t good = 0;
  size_t bad = max + 1;
  for (size_t step = 1 + guess / 8; bad - good > 1; step *= 2) {
    const size_t tried = std::clamp(guess, good + 1, bad - 1);
    (fits(tried) ? good : bad) = tried;
    if (bad > max) {
      guess = good + step;
    } else {
      guess = good == 0 && bad > step ? bad - step : good + (bad - good) / 2;
    }
  }
  return good;
}

bool is_inside_a_character(std::string_view text, size_t at) {
  return at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U;
}

std::string_view first_bytes(std::string_view text, size_t bytes) {
  while (bytes > 0 && is_inside_a_character(text, bytes)) --bytes;
  return text.substr(0, bytes);
}

PromptParts with_newest(PromptParts parts, size_t messages) {
  parts.history = parts.history.last(messages);
  return parts;
}

// Keeps only the last `bytes` of the first message.
PromptParts with_end_of_first(PromptParts parts, size_t bytes) {
  const std::string& text = parts.history.front().text;
  parts.cut = text.size() - bytes;
  while (is_inside_a_character(text, parts.cut)) ++parts.cut;
  return parts;
}

// Rounds what is dropped up to a multiple of a power of two, so that the next few turns, which
// need to drop a little more, come to the same first message. At least half of what fits stays.
size_t keep_in_steps(size_t messages, size_t fitting) {
  const size_t step = std::bit_floor(std::max<size_t>(fitting / 2, 1));
  const size_t dropped = round_up(messages - fitting, step);
  return messages - dropped;
}

class Fitter {
 public:
  Fitter(const Window& window, const CountDraft& count) : window_(window), count_(count) {}

  bool fits(const PromptParts& parts) const {
    size_t bytes = parts.memory.value_or("").size() + parts.example.value_or("").size();
    for (size_t i = 0; i < parts.history.size(); ++i) bytes += parts.text_of(i).size() + 1;
    return bytes / kMaxBytesPerToken <= window_.tokens && count_(parts) <= window_.tokens;
  }

  // `parts` fits, and has no example.
  PromptParts with_start_of_example(PromptParts parts, std::string_view example) const {
    const auto with_bytes = [&](size_t bytes) {
      parts.example = first_bytes(example, bytes);
      return parts;
    };
    const size_t guess = room_beside(parts);
    return with_bytes(
        largest_fit(example.size(), guess, [&](size_t n) { return fits(with_bytes(n)); }));
  }

  // `parts` does not fit. Nothing if not even a part of the newest message does.
  std::optional<PromptParts> with_less_history(const PromptParts& parts) const {
    const size_t messages = parts.history.size();
    if (messages == 0) return std::nullopt;
    const size_t whole = largest_fit(messages - 1, guess_messages(parts),
                                     [&](size_t n) { return fits(with_newest(parts, n)); });
    if (whole > 0 && window_.in_steps) {
      const PromptParts stepped = with_newest(parts, keep_in_steps(messages, whole));
      if (fits(stepped)) return stepped;
    }
    if (whole > 0 && window_.by_message) return with_newest(parts, whole);

    const PromptParts one_more = with_newest(parts, whole + 1);
    const size_t bytes =
        largest_fit(one_more.text_of(0).size(), room_beside(with_end_of_first(one_more, 0)),
                    [&](size_t n) { return fits(with_end_of_first(one_more, n)); });
    const PromptParts partial = with_end_of_first(one_more, bytes);
    if (!partial.text_of(0).empty()) return partial;
    return whole > 0 ? std::optional(with_newest(parts, whole)) : std::nullopt;
  }

 private:
  // About how many more bytes would fit.
  size_t room_beside(const PromptParts& parts) const {
    return (window_.tokens - std::min(window_.tokens, count_(parts))) * kUsualBytesPerToken;
  }

  size_t guess_messages(const PromptParts& parts) const {
    constexpr size_t kUsualMarkupBytes = 16;
    size_t bytes = parts.memory.value_or("").size();
    size_t messages = 0;
    for (const chat::Message& message : std::views::reverse(parts.history)) {
      bytes += message.text.size() + kUsualMarkupBytes;
      if (bytes > window_.tokens * kUsualBytesPerToken) break;
      ++messages;
    }
    return messages;
  }

  const Window& window_;
  const CountDraft& count_;
};

}  // namespace

std::string_view keep_start(std::string_view text, size_t max_tokens, const CountText& count) {
  const auto fits = [&](size_t bytes) { return count(first_bytes(text, bytes)) <= max_tokens; };
  const size_t max_bytes = std::min(text.size(), max_tokens * kMaxBytesPerToken);
  return first_bytes(text, largest_fit(max_bytes, max_tokens * kUsualBytesPerToken, fits));
}

PromptParts truncate(PromptParts parts, const Window& window, const CountText& count_text,
                     const CountDraft& count_draft) {
  const Fitter fitter(window, count_draft);
  if (fitter.fits(parts)) return parts;

  if (parts.memory) {
    const size_t before = parts.memory->size();
    parts.memory = keep_start(*parts.memory, window.memory_tokens, count_text);
    if (parts.memory->size() < before && fitter.fits(parts)) return parts;
  }
  if (const std::string_view example = parts.example.value_or(""); !example.empty()) {
    parts.example = "";
    // An example that shrank a little with every turn would keep the history out of the cache.
    if (fitter.fits(parts)) {
      return window.in_steps ? parts : fitter.with_start_of_example(parts, example);
    }
  }
  if (const auto shorter = fitter.with_less_history(parts)) return *shorter;

  // The window is so small that the markup has to go too.
  parts.memory = parts.example = std::nullopt;
  if (fitter.fits(parts)) return parts;
  if (const auto shorter = fitter.with_less_history(parts)) return *shorter;
  parts.history = {};
  const size_t min = count_draft(parts);
  if (min <= window.tokens) return parts;
  fail(ErrorKind::Invalid,
       "the formatter alone takes {} tokens, and there is room for {}; raise max_input_tokens or "
       "shorten the templates and names",
       min, window.tokens);
}

}  // namespace paddock::text
