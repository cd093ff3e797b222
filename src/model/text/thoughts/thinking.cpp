#include "model/text/thoughts/thinking.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::text {
namespace {

// Many templates never write a thought back, so they do not show how one is marked.
constexpr auto kKnownMarks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"<think>", "</think>"},
    {"[THINK]", "[/THINK]"},
    {"<|channel>thought", "<channel|>"},
    {"<seed:think>", "</seed:think>"},
    {"<mm:think>", "</mm:think>"},
    {"<|START_THINKING|>", "<|END_THINKING|>"},
    {"<thought>", "</thought>"},
    {"<thinking>", "</thinking>"},
    {"<reasoning>", "</reasoning>"},
});

bool has_token_for(const Tokenizer& tokenizer, std::string_view mark) {
  const std::vector<Token> tokens = tokenizer.encode(mark, Controls::Allowed);
  return !tokens.empty() && tokenizer.spelling(tokens.back()) == mark;
}

// Gives the template a reply with a thought, and looks at what it writes around that.
std::optional<ThoughtMarks> marks_written_by(const ChatTemplate& chat_template) try {
  constexpr std::string_view kThought = "1414213562";
  constexpr std::string_view kReply = "1732050807";
  constexpr size_t kMaxMark = 128;
  Json variables = with_thinking_switch(chat_template, {ObjectText({{"enable_thinking", true}})});
  variables["messages"].push_back({{"role", "user"}, {"content", "Hello"}});
  variables["add_generation_prompt"] = true;
  const std::string prompt = chat_template.render(variables);
  variables["messages"].push_back({{"role", "assistant"},
                                   {"content", kReply},
                                   {"reasoning_content", kThought},
                                   {"reasoning", kThought},
                                   {"thinking", kThought}});
  variables["add_generation_prompt"] = false;
  const std::string text = chat_template.render(variables);

  const size_t thought = text.find(kThought);
  const size_t reply = text.find(kReply, thought);
  if (reply == std::string::npos || !text.starts_with(prompt)) return std::nullopt;
  const std::string_view before = trim(std::string_view(text).substr(0, thought));
  const std::string_view added =
      trim(std::string_view(text).substr(0, thought).substr(std::min(prompt.size(), thought)));
  const size_t end = thought + kThought.size();
  ThoughtMarks marks{std::string(added.empty() ? before.substr(before.rfind('\n') + 1) : added),
                     std::string(trim(std::string_view(text).substr(end, reply - end)))};
  const auto is_mark = [](const std::string& mark) {
    return !mark.empty() && mark.size() <= kMaxMark;
  };
  return is_mark(marks.open) && is_mark(marks.close) ? std::optional(marks) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // a broken template fails when a prompt needs it
}

}  // namespace

Json with_thinking_switch(const ChatTemplate& chat_template, const chat::PromptOptions& options) {
  const bool thinks = options.wants_thinking();
  Json variables = options.template_kwargs.json();
  if (chat_template.mentions("enable_thinking")) {
    variables["enable_thinking"] = thinks;
  } else if (chat_template.mentions("thinking_budget")) {
    variables.emplace("thinking_budget", thinks ? -1 : 0);
  } else if (chat_template.mentions("thinking")) {
    variables.emplace("thinking", thinks);
  }
  return variables;
}

Thinking::Thinking(const Tokenizer& tokenizer, const ChatTemplate* chat_template) {
  std::vector<ThoughtMarks> own;
  for (const auto& [open, close] : kKnownMarks) {
    const bool is_written = chat_template != nullptr && chat_template->mentions(close);
    if (!is_written && !has_token_for(tokenizer, close)) continue;
    own.insert(is_written ? own.begin() : own.end(), {std::string(open), std::string(close)});
  }
  if (own.empty() && chat_template != nullptr) {
    if (auto marks = marks_written_by(*chat_template)) own.push_back(std::move(*marks));
  }
  marks_.insert(marks_.begin(), own.begin(), own.end());
}

ThoughtSplitter Thinking::after_prompt(std::string_view prompt) const {
  for (const ThoughtMarks& marks : marks_) {
    if (trim(prompt).ends_with(marks.open)) return ThoughtSplitter::within(marks);
  }
  return ThoughtSplitter(marks_);
}

ThoughtSplitter Thinking::after_start(std::string_view start) const {
  ThoughtSplitter splitter(marks_);
  splitter.push(start);
  if (splitter.phase() == ThoughtSplitter::Phase::Thought)
    return ThoughtSplitter::within(*splitter.marks());
  return ThoughtSplitter(trim(start).empty() ? std::span(marks_) : std::span<const ThoughtMarks>());
}

}  // namespace paddock::text
