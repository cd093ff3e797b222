#include <algorithm>
#include <ranges>

#include "base/encoding/utf8.h"
#include "base/strings.h"
#include "fuzz/checks.h"
#include "fuzz/targets.h"
#include "model/text/prompt/prompt_builder.h"
#include "model/text/prompt/prompt_layout.h"
#include "model/text/prompt/remote_prompt.h"
#include "model/text/prompt/template_lint.h"
#include "model/text/toy_tokenizer.h"

namespace paddock::fuzz {
namespace {

struct Chat {
  chat::Formatter formatter{.kind = chat::Formatter::Kind::Templates};
  chat::Conversation conversation;
  int max_tokens = 0;
};

Chat chat_in(std::string_view bytes) {
  Chat chat;
  chat::Formatter& formatter = chat.formatter;
  chat::Conversation& conversation = chat.conversation;
  formatter.truncate_by_message = bytes.size() % 2 == 0;
  formatter.truncate_in_steps = bytes.size() % 3 == 0;
  chat.max_tokens = static_cast<int>(bytes.size() * 37 % 400);

  const std::string text = to_valid_utf8(bytes);  // as JSON delivers it
  const std::vector<std::string_view> parts = split(text, '~');
  const std::array fields{
      &formatter.memory_template, &formatter.prompt_template,   &formatter.bot_template,
      &formatter.user_template,   &formatter.response_template, &conversation.bot_name,
      &conversation.user_name,    &conversation.memory,         &conversation.prompt};
  for (const auto [field, part] : std::views::zip(fields, parts)) *field = part;
  for (const std::string_view part : parts | std::views::drop(fields.size())) {
    conversation.messages.push_back({static_cast<chat::Role>(part.size() % 3), std::string(part)});
  }
  return chat;
}

// With the templates' own "<" gone, only a user's text could spell a control token.
chat::Formatter without_controls(chat::Formatter formatter) {
  for (std::string* text :
       {&formatter.memory_template, &formatter.prompt_template, &formatter.bot_template,
        &formatter.user_template, &formatter.response_template}) {
    std::erase(*text, '<');
  }
  return formatter;
}

void build_prompt(const text::PromptBuilder& builder, const Chat& chat) {
  text::Prompt prompt;
  if (!passes(
          [&] { prompt = builder.build(chat.conversation, chat.formatter, chat.max_tokens); })) {
    return;
  }
  expect(!prompt.tokens.empty() && std::ssize(prompt.tokens) <= chat.max_tokens);
  expect(is_utf8(prompt.text));
  expect(prompt.dropped_messages <= chat.conversation.messages.size());
  if (chat.formatter != without_controls(chat.formatter) || prompt.text.empty()) return;
  expect(std::ranges::none_of(prompt.tokens,
                              [&](Token token) { return builder.tokenizer().is_control(token); }));
}

void build_reward_input(const text::PromptBuilder& builder, const Chat& chat) {
  const std::array<std::string, 2> candidates{chat.conversation.prompt, ""};
  text::RewardInput input;
  passes([&] {
    input =
        builder.build_reward_input(chat.conversation, chat.formatter, candidates, chat.max_tokens);
  });
  for (const std::vector<Token>& ending : input.endings) {
    expect(!ending.empty() && std::ssize(input.context) + std::ssize(ending) <= chat.max_tokens);
  }
}

void lint(const text::PromptBuilder* builder, const Chat& chat) {
  std::vector<std::string> warnings;
  const std::array stopping_words{chat.conversation.user_name};
  passes([&] { warnings = text::lint_formatter(chat.formatter, stopping_words, builder); });
  expect(std::ranges::all_of(warnings, is_utf8));
}

// As PromptBuilder does, with a byte for a token.
void lay_out(const text::ControlGuard& guard, const Chat& chat) {
  const text::PromptLayout layout(chat.conversation, chat.formatter, guard);
  const auto render = [&](const text::PromptParts& parts) {
    return layout.transcript(parts) + layout.response();
  };
  std::string prompt;
  passes([&] {
    prompt =
        render(layout.fit(chat.max_tokens, std::ranges::size,
                          [&](const text::PromptParts& parts) { return render(parts).size(); }));
  });
  expect(is_utf8(prompt) && std::ssize(prompt) <= chat.max_tokens);
  for (const std::string_view control : {"<s>", "</s>", "<|im_start|>", "<|im_end|>"}) {
    expect(!prompt.contains(control) || chat.formatter != without_controls(chat.formatter));
  }
}

}  // namespace

void formatter(std::string_view bytes) {
  static const text::PromptBuilder kBuilder(text::ToyModel().write());
  const Chat chat = chat_in(bytes);
  const Chat plain{without_controls(chat.formatter), chat.conversation, chat.max_tokens};
  lay_out(kBuilder.tokenizer().guard(), chat);
  lay_out(kBuilder.tokenizer().guard(), plain);
  lint(nullptr, chat);

  std::string remote;
  passes([&] {
    remote = text::approximate_prompt(chat.conversation, chat.formatter, chat.max_tokens);
  });
  expect(is_utf8(remote) && std::ssize(remote) <= 3 * chat.max_tokens);

  // The tokenizer takes a hundred times as long as all that, so it sees a sample of the inputs.
  if (bytes.size() > 400 || bytes.size() % 16 != 0) return;
  build_prompt(kBuilder, chat);
  build_prompt(kBuilder, plain);
  build_reward_input(kBuilder, chat);
  lint(&kBuilder, chat);
}

}  // namespace paddock::fuzz
