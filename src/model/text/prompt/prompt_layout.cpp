#include "model/text/prompt/prompt_layout.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace paddock::text {
namespace {

constexpr size_t kAlwaysCountedBytes = size_t{1} << 16U;  // so that a refusal has the true count

void add_paragraph(std::optional<std::string>& text, std::string_view paragraph) {
  if (!text) text.emplace();
  if (!text->empty() && !paragraph.empty()) *text += "\n\n";
  *text += paragraph;
}

// How long a template comes out. It may repeat a placeholder a thousand times.
class FilledSize {
 public:
  FilledSize(const chat::Conversation& conversation, std::string_view pattern,
             std::string_view placeholder = "")
      : fixed_(pattern.size()) {
    const auto take = [&](std::string_view name) {
      const size_t bytes = pattern.size() - replace_all(pattern, name, "").size();
      fixed_ -= bytes;
      return name.empty() ? 0 : bytes / name.size();
    };
    const size_t bot_names = take("{bot_name}");
    const size_t user_names = take("{user_name}");
    values_ = take(placeholder);
    fixed_ += bot_names * conversation.bot_name.size() + user_names * conversation.user_name.size();
  }

  size_t with(std::optional<std::string_view> value) const {
    return value ? fixed_ + values_ * value->size() : 0;
  }

 private:
  size_t fixed_;
  size_t values_ = 0;
};

}  // namespace

PromptLayout::PromptLayout(const chat::Conversation& conversation, const chat::Formatter& formatter,
                           const ControlGuard& guard)
    : conversation_(conversation), formatter_(formatter), guard_(guard) {
  const bool has_templates = formatter.kind == chat::Formatter::Kind::Templates;
  if (has_templates || !conversation.memory.empty()) memory_ = conversation.memory;
  for (const chat::Message& message : conversation.messages) {
    // A chat template has a place for system messages later in the chat.
    if (message.role == chat::Role::System && (has_templates || history_.empty())) {
      add_paragraph(memory_, message.text);
    } else {
      history_.push_back(message);
    }
  }
}

PromptParts PromptLayout::fit(size_t max_tokens, const CountText& count_text,
                              const CountDraft& count_draft) const {
  const PromptParts whole{.memory = memory_, .example = conversation_.prompt, .history = history_};
  const size_t half = max_tokens / 2;
  const FilledSize memory(conversation_, formatter_.memory_template, "{memory}");
  const FilledSize example(conversation_, formatter_.prompt_template, "{prompt}");
  const FilledSize bot(conversation_, formatter_.bot_template, "{message}");
  const FilledSize user(conversation_, formatter_.user_template, "{message}");
  const FilledSize opening(conversation_, formatter_.response_template);

  // What is far too long is not even written out, as it could be gigabytes.
  const size_t max_bytes = std::max(kAlwaysCountedBytes, (max_tokens + 1) * kMaxBytesPerToken);
  const auto count_if_short = [&](const PromptParts& parts) {
    size_t bytes = memory.with(parts.memory) + example.with(parts.example) + opening.with("");
    for (size_t i = 0; i < parts.history.size(); ++i) {
      bytes += (parts.history[i].role == chat::Role::Assistant ? bot : user).with(parts.text_of(i));
    }
    return bytes > max_bytes ? bytes / kMaxBytesPerToken : count_draft(parts);
  };
  const size_t markup = memory.with("") > max_bytes
                            ? half
                            : count_text(ControlGuard::without_marks(transcript({.memory = ""})));
  const Window window{.tokens = max_tokens,
                      .memory_tokens = half - std::min(half, markup),
                      .by_message = formatter_.truncate_by_message,
                      .in_steps = formatter_.truncate_in_steps};
  return truncate(whole, window, count_text, count_if_short);
}

size_t PromptLayout::dropped_messages(const PromptParts& parts) const {
  return history_.size() - parts.history.size();
}

std::string PromptLayout::transcript(const PromptParts& parts) const {
  std::string prompt;
  if (parts.memory) fill(prompt, formatter_.memory_template, "{memory}", *parts.memory);
  if (parts.example) fill(prompt, formatter_.prompt_template, "{prompt}", *parts.example);
  for (size_t i = 0; i < parts.history.size(); ++i) {
    const bool is_bot = parts.history[i].role == chat::Role::Assistant;
    fill(prompt, is_bot ? formatter_.bot_template : formatter_.user_template, "{message}",
         parts.text_of(i));
  }
  return prompt;
}

std::string PromptLayout::response(std::string_view reply) const {
  std::string prompt;
  fill(prompt, formatter_.response_template);
  // The model wrote the space after "Name:", and trimming its reply took that away.
  const auto is_space = [](char letter) { return trim({&letter, 1}).empty(); };
  if (!prompt.empty() && !reply.empty() && !is_space(prompt.back()) && !is_space(reply.front()) &&
      formatter_.bot_template.contains(" {message}")) {
    prompt += ' ';
  }
  guard_.append(prompt, reply);
  return prompt;
}

std::vector<chat::Message> PromptLayout::messages(const PromptParts& parts) const {
  std::vector<chat::Message> messages;
  std::optional<std::string> system(parts.memory);
  if (!parts.example.value_or("").empty()) add_paragraph(system, *parts.example);

  const size_t opening = conversation_.messages.size() - history_.size();
  if (system == memory_ && conversation_.memory.empty()) {
    // Nothing was cut or added, so the caller's own system messages stay as they came.
    for (const chat::Message& message : std::span(conversation_.messages).first(opening)) {
      messages.push_back({message.role, guard_.guard(message.text)});
    }
  } else if (system) {
    messages.push_back({chat::Role::System, guard_.guard(*system)});
  }
  for (size_t i = 0; i < parts.history.size(); ++i) {
    messages.push_back({parts.history[i].role, guard_.guard(parts.text_of(i))});
  }
  return messages;
}

// One pass over the template, so that a value is never read as a template itself.
void PromptLayout::fill(std::string& prompt, std::string_view pattern, std::string_view placeholder,
                        std::string_view value) const {
  using Slot = std::pair<std::string_view, std::string_view>;
  const std::array slots = {Slot{"{bot_name}", conversation_.bot_name},
                            Slot{"{user_name}", conversation_.user_name}, Slot{placeholder, value}};
  while (!pattern.empty()) {
    const auto slot = std::ranges::find_if(slots, [&](const Slot& each) {
      return !each.first.empty() && pattern.starts_with(each.first);
    });
    if (slot == slots.end()) {
      const std::string_view literal = pattern.substr(0, pattern.find('{', 1));
      prompt += literal;
      pattern.remove_prefix(literal.size());
    } else {
      guard_.append(prompt, slot->second);
      pattern.remove_prefix(slot->first.size());
    }
  }
}

}  // namespace paddock::text
