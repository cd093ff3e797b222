#include "jobs/convert/tokenizer/vocabulary_fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"

namespace paddock::convert {

std::vector<Token> chat_tokens(const text::Tokenizer& tokenizer, std::string_view chat_template) {
  std::vector<Token> used = tokenizer.encode(chat_template, text::Controls::Allowed);
  used.append_range(tokenizer.end_tokens());
  if (tokenizer.bos()) used.push_back(*tokenizer.bos());
  std::ranges::sort(used);
  return used;
}

std::optional<std::string> why_not_fitting(const text::Tokenizer& tokenizer,
                                           std::string_view chat_template, size_t rows) {
  constexpr size_t kRowsPerPaddingRow = 16;
  const size_t size = tokenizer.vocabulary_size();
  std::string sizes = fmt::format("it has {} tokens and the model {}", size, rows);
  if (size < rows - rows / kRowsPerPaddingRow) return sizes;
  if (size <= rows) return std::nullopt;

  const std::vector<Token> used = chat_tokens(tokenizer, chat_template);
  for (auto token = static_cast<Token>(rows); std::cmp_less(token, size); ++token) {
    if (tokenizer.is_control(token) && !std::ranges::binary_search(used, token)) continue;
    return fmt::format("{}, which lacks {:?}", sizes, excerpt(tokenizer.decode({&token, 1})));
  }
  return std::nullopt;
}

size_t count_changed_tokens(const text::Tokenizer& first, const text::Tokenizer& second) {
  const size_t shared = std::min(first.vocabulary_size(), second.vocabulary_size());
  size_t changed = 0;
  for (Token token = 0; std::cmp_less(token, shared); ++token) {
    if (first.is_added(token) || second.is_added(token)) {
      const auto moved = second.find_control(first.spelling(token));
      if (first.is_control(token) && moved.value_or(token) != token) ++changed;
    } else if (first.spelling(token) != second.spelling(token)) {
      ++changed;
    }
  }
  return changed;
}

}  // namespace paddock::convert
