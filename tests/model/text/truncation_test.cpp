#include "model/text/prompt/truncation.h"

#include <fmt/format.h>

#include "base/encoding/utf8.h"
#include "base/error.h"
#include "support/property.h"

namespace paddock::text {
namespace {

// A conversation, and a formatter and tokenizer that are no more than a way to count.
struct Cutting {
  std::string memory;
  std::string example;
  std::vector<chat::Message> history;
  Window window;
  size_t bytes_per_token = 1;
  size_t markup_tokens = 0;  // around each part, and once more for the response template

  size_t count_text(std::string_view text) const {
    return (text.size() + bytes_per_token - 1) / bytes_per_token;
  }

  size_t count(const PromptParts& parts) const {
    size_t tokens = markup_tokens;
    for (const auto& part : {parts.memory, parts.example}) {
      if (part) tokens += markup_tokens + count_text(*part);
    }
    for (size_t i = 0; i < parts.history.size(); ++i) {
      tokens += markup_tokens + count_text(parts.text_of(i));
    }
    return tokens;
  }

  bool fits(const PromptParts& parts) const { return count(parts) <= window.tokens; }
  PromptParts whole() const { return {memory, example, history}; }

  // Nothing if it is refused.
  std::optional<PromptParts> truncated() const {
    try {
      return truncate(
          whole(), window, [&](std::string_view text) { return count_text(text); },
          [&](const PromptParts& parts) { return count(parts); });
    } catch (const Error&) {
      return std::nullopt;
    }
  }
};

Cutting draw_cutting() {
  const rc::Gen<std::string> text = text_of({"a", "b", "word ", "é", "€", "😀"}, 12);
  Cutting cutting{.memory = *text.as("memory"), .example = *text.as("example")};
  for (const std::string& message : *list_of(text, 12).as("history")) {
    cutting.history.push_back({.text = message});
  }
  cutting.bytes_per_token = *number_between<size_t>(1, 6).as("bytes per token");
  cutting.markup_tokens = *number_between<size_t>(0, 3).as("markup");
  cutting.window.by_message = *rc::gen::arbitrary<bool>().as("by message");
  return cutting;
}

// Calls `check` with every window from none to one that holds all.
void for_each_window(Cutting& cutting, const std::function<void()>& check) {
  for (size_t tokens = 0; tokens <= cutting.count(cutting.whole()); ++tokens) {
    cutting.window.tokens = tokens;
    cutting.window.memory_tokens = tokens / 2;
    check();
  }
}

std::string spelled(const std::optional<PromptParts>& parts) {
  if (!parts) return "refused";
  std::string text =
      fmt::format("{}|{}", parts->memory.value_or("(none)"), parts->example.value_or("(none)"));
  for (size_t i = 0; i < parts->history.size(); ++i) text += fmt::format("|{}", parts->text_of(i));
  return text;
}

void drop_last_character(std::string_view& text) {
  do {
    text.remove_suffix(1);
  } while (!is_utf8(text));
}

// It may drop all of it.
PromptParts with_history_that_fits(const Cutting& cutting, PromptParts parts) {
  while (!parts.history.empty() && !cutting.fits(parts)) {
    const bool goes_whole = cutting.window.by_message && parts.history.size() > 1;
    if (!goes_whole && !parts.text_of(0).empty()) parts.cut += scan_utf8(parts.text_of(0)).length;
    if (goes_whole || parts.text_of(0).empty()) {
      parts.history = parts.history.subspan(1);
      parts.cut = 0;
    }
  }
  return parts;
}

// The documented rules, a character at a time.
std::optional<PromptParts> cut_slowly(const Cutting& cutting) {
  PromptParts parts = cutting.whole();
  if (cutting.fits(parts)) return parts;
  while (cutting.count_text(*parts.memory) > cutting.window.memory_tokens) {
    drop_last_character(*parts.memory);
  }
  while (!cutting.fits(parts) && !parts.example->empty()) drop_last_character(*parts.example);
  if (cutting.fits(parts)) return parts;
  if (const PromptParts less = with_history_that_fits(cutting, parts); !less.history.empty())
    return less;

  const PromptParts bare = with_history_that_fits(cutting, {.history = parts.history});
  return cutting.fits(bare) ? std::optional(bare) : std::nullopt;
}

RC_GTEST_PROP(Truncation, KeepsWhatCuttingACharacterAtATimeWould, ()) {
  Cutting cutting = draw_cutting();
  for_each_window(cutting,
                  [&] { RC_ASSERT(spelled(cutting.truncated()) == spelled(cut_slowly(cutting))); });
}

RC_GTEST_PROP(Truncation, InStepsFitsAndKeepsTheNewestHalfOfTheMessagesThatWould, ()) {
  Cutting cutting = draw_cutting();
  cutting.window.in_steps = true;
  for_each_window(cutting, [&] {
    const std::optional<PromptParts> kept = cutting.truncated();
    const std::optional<PromptParts> max = cut_slowly(cutting);
    RC_ASSERT(kept.has_value() == max.has_value());
    if (!kept) return;
    RC_ASSERT(cutting.fits(*kept));
    RC_ASSERT(is_utf8(spelled(kept)));
    RC_ASSERT(kept->memory == max->memory);
    RC_ASSERT(2 * kept->history.size() >= max->history.size());
    if (!kept->history.empty()) RC_ASSERT(&kept->history.back() == &cutting.history.back());
  });
}

TEST(Truncation, CountsLittleOfAnEnormousConversation) {
  const std::string huge(4'000'000, 'x');
  const std::vector<chat::Message> history(50'000, {chat::Role::User, std::string(50, 'y')});
  size_t counted = 0;
  const auto count = [&](std::string_view text) {
    counted += text.size();
    return text.size() / 4;
  };
  const PromptParts kept =
      truncate({.memory = huge, .example = huge, .history = history},
               {.tokens = 1000, .memory_tokens = 500}, count, [&](const PromptParts& parts) {
                 size_t tokens = count(*parts.memory) + count(*parts.example);
                 for (auto& message : parts.history) tokens += count(message.text);
                 return tokens;
               });
  EXPECT_EQ(kept.memory->size(), 2003);
  EXPECT_EQ(kept.history.size(), 41);
  EXPECT_LT(counted, 100'000);
}

}  // namespace
}  // namespace paddock::text
