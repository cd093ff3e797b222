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

bool has_several_bots(const chat::Conversation& conversation) {
  std::string_view known;
  return std::ranges::any_of(conversation.messages, [&](const chat::Message& message) {
    if (message.role != chat::Role::Assistant || message.name.empty()) return false;
    if (known.empty()) known = message.name;
    return known != message.name;
  });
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
    names_ = bot_names + user_names;
    values_ = take(placeholder);
    fixed_ += bot_names * conversation.bot_name.size() + user_names * conversation.user_name.size();
  }

  size_t with(std::optional<std::string_view> value, std::string_view sender = "") const {
    return value ? fixed_ + values_ * value->size() + std::max<size_t>(names_, 1) * sender.size()
                 : 0;
  }

 private:
  size_t fixed_;
  size_t names_ = 0;
  size_t values_ = 0;
};

}  // namespace

PromptLayout::PromptLayout(const chat::Conversation& conversation, const chat::Formatter& formatter,
                           const ControlGuard& guard, bool template_shows_names)
    : conversation_(conversation), formatter_(formatter), guard_(guard) {
  const bool has_templates = formatter.kind == chat::Formatter::Kind::Templates;
  if (has_templates || !conversation.memory.empty()) memory_ = conversation.memory;
  const bool names_users =
      has_templates ? formatter.user_template.contains("{user_name}") : template_shows_names;
  const bool has_one_bot = !has_several_bots(conversation);
  // A model that sees its own name before each of its lines begins to write it too.
  const bool names_bots =
      (has_templates ? formatter.bot_template.contains("{bot_name}") : template_shows_names) ||
      has_one_bot;
  for (chat::Message message : conversation.messages) {
    if (message.role == chat::Role::Assistant && !message.name.empty())
      replier_.name = message.name;
    const bool keeps_name = message.role == chat::Role::User
                                ? names_users
                                : message.role == chat::Role::Assistant && names_bots;
    if (!keeps_name) chat::move_name_into_text(message);
    // A chat template has a place for system messages later in the chat.
    if (message.role == chat::Role::System && (has_templates || history_.empty())) {
      add_paragraph(memory_, message.text);
      system_messages_.push_back(std::move(message));
    } else {
      history_.push_back(std::move(message));
    }
  }
  // Among several bots, `bot_name` says whose turn it is.
  if (!has_one_bot) replier_.name.clear();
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
      const chat::Message& message = parts.history[i];
      bytes +=
          (message.role == chat::Role::Assistant ? bot : user).with(parts.text_of(i), message.name);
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
         parts.text_of(i), parts.history[i]);
  }
  return prompt;
}

std::string PromptLayout::response(std::string_view reply) const {
  return response_of(replier_, reply);
}

std::string PromptLayout::response_of(const chat::Message& sender, std::string_view reply) const {
  std::string prompt;
  fill(prompt, formatter_.response_template, "", "", sender);
  // The model wrote the space after "Name:", and trimming its reply took that away.
  const auto is_space = [](char letter) { return trim({&letter, 1}).empty(); };
  if (!prompt.empty() && !reply.empty() && !is_space(prompt.back()) && !is_space(reply.front()) &&
      formatter_.bot_template.contains(" {message}")) {
    prompt += ' ';
  }
  guard_.append(prompt, reply);
  return prompt;
}

std::string PromptLayout::continued(PromptParts parts) const {
  if (parts.history.empty()) return transcript(parts) + response();
  const std::string_view start = parts.text_of(parts.history.size() - 1);
  const chat::Message& last = parts.history.back();
  parts.history = parts.history.first(parts.history.size() - 1);
  return transcript(parts) + response_of(last, start);
}

std::vector<chat::Message> PromptLayout::messages(const PromptParts& parts) const {
  std::vector<chat::Message> messages;
  std::optional<std::string> system(parts.memory);
  if (!parts.example.value_or("").empty()) add_paragraph(system, *parts.example);

  if (system == memory_ && conversation_.memory.empty()) {
    // Nothing was cut or added, so the caller's own system messages stay as they came.
    for (const chat::Message& message : system_messages_) {
      messages.push_back({message.role, guard_.guard(message.text)});
    }
  } else if (system) {
    messages.push_back({chat::Role::System, guard_.guard(*system)});
  }
  for (size_t i = 0; i < parts.history.size(); ++i) {
    const chat::Message& message = parts.history[i];
    messages.push_back({message.role, guard_.guard(parts.text_of(i)), guard_.guard(message.name)});
  }
  return messages;
}

// One pass over the template, so that a value is never read as a template itself.
void PromptLayout::fill(std::string& prompt, std::string_view pattern, std::string_view placeholder,
                        std::string_view value, const chat::Message& sender) const {
  const auto name_of = [&](chat::Role role, std::string_view usual) {
    return sender.role == role && !sender.name.empty() ? sender.name : usual;
  };
  using Slot = std::pair<std::string_view, std::string_view>;
  const std::array slots = {
      Slot{"{bot_name}", name_of(chat::Role::Assistant, conversation_.bot_name)},
      Slot{"{user_name}", name_of(chat::Role::User, conversation_.user_name)},
      Slot{placeholder, value}};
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
