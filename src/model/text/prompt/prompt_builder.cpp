#include "model/text/prompt/prompt_builder.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/error.h"
#include "model/text/prompt/history_repair.h"
#include "model/text/prompt/prompt_layout.h"
#include "model/text/thoughts/thinking.h"

namespace paddock::text {
namespace {

// Candidates, and the room that the longest takes.
struct Replies {
  std::vector<std::string_view> texts;
  std::string_view longest;
  size_t longest_tokens = 0;
};

// A reward model needs some of the conversation too, so a reply gets three quarters at most.
Replies cut_replies(std::span<const std::string> candidates, size_t window,
                    const CountText& count) {
  Replies replies;
  for (const std::string& candidate : candidates) {
    const std::string_view text = keep_start(candidate, window * 3 / 4, count);
    replies.texts.push_back(text);
    if (const size_t tokens = count(text); tokens > replies.longest_tokens) {
      replies.longest = text;
      replies.longest_tokens = tokens;
    }
  }
  return replies;
}

RewardInput share_context(const std::vector<std::vector<Token>>& inputs) {
  RewardInput split;
  if (inputs.empty()) return split;
  std::span<const Token> shared = inputs.front();
  for (const std::vector<Token>& input : inputs) {
    const auto before_last = std::span(input).first(input.size() - 1);
    shared = shared.first(std::ranges::mismatch(shared, before_last).in1 - shared.begin());
  }
  split.context.assign(shared.begin(), shared.end());
  for (const std::vector<Token>& input : inputs) {
    split.endings.emplace_back(input.begin() + std::ssize(shared), input.end());
  }
  return split;
}

chat::Formatter for_reward(const chat::Formatter& formatter, bool has_chat_template) {
  chat::Formatter resolved = chat::resolve(formatter, has_chat_template);
  resolved.truncate_in_steps = false;  // its window is short, and every message in it counts
  return resolved;
}

// A template may print any text among its variables, a key too.
Json guard_texts(const Json& value, const ControlGuard& guard) {
  if (value.is_string()) return guard.guard(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value;
  Json guarded(value.type());
  for (const auto& item : value.items()) {
    Json& place = value.is_array() ? guarded.emplace_back() : guarded[guard.guard(item.key())];
    place = guard_texts(item.value(), guard);
  }
  return guarded;
}

bool has_names(const chat::Conversation& conversation) {
  return std::ranges::any_of(conversation.messages,
                             [](const chat::Message& message) { return !message.name.empty(); });
}

}  // namespace

// One conversation on its way through one formatter.
class PromptBuilder::Assembly {
 public:
  Assembly(const PromptBuilder& builder, const chat::Conversation& conversation,
           chat::Formatter formatter)
      : tokenizer_(builder.tokenizer_),
        formatter_(std::move(formatter)),
        chat_template_(formatter_.kind == chat::Formatter::Kind::Model
                           ? builder.chat_template_.get()
                           : nullptr),
        layout_(
            conversation, formatter_, tokenizer_.guard(),
            chat_template_ != nullptr && has_names(conversation) && shows_names(*chat_template_)) {}

  // For a prompt. A reward model gets its template's defaults, with which it was trained.
  void set_variables(const chat::PromptOptions& options) {
    if (chat_template_ == nullptr) return;
    kwargs_ =
        ObjectText(guard_texts(with_thinking_switch(*chat_template_, options), tokenizer_.guard()));
  }

  const PromptLayout& layout() const { return layout_; }

  CountText text_counter() const {
    return
        [this](std::string_view text) { return tokenizer_.encode(text, Controls::AsText).size(); };
  }

  // Guarded text that ends with `reply`, or else where the bot's reply would begin.
  std::string render(const PromptParts& parts, std::optional<std::string_view> reply = {}) const {
    if (chat_template_ == nullptr) {
      return layout_.transcript(parts) + layout_.response(reply.value_or(""));
    }
    std::vector<chat::Message> messages = layout_.messages(parts);
    if (reply) messages.push_back({chat::Role::Assistant, tokenizer_.guard().guard(*reply)});
    return render_with_repairs(*chat_template_, messages, !reply, kwargs_);
  }

  // Guarded text that ends within the last message, before whatever closes its turn.
  std::string render_continued(const PromptParts& parts) const {
    if (chat_template_ == nullptr) return layout_.continued(parts);
    if (parts.history.empty()) return render(parts);
    // The space shows whether the template trims a message, and so would have trimmed this one.
    const std::string end = random_hex(16);
    std::vector<chat::Message> messages = layout_.messages(parts);
    messages.back().text += end + " ";
    std::string text = render_with_repairs(*chat_template_, messages, false, kwargs_);
    const size_t place = text.rfind(end);
    if (place == std::string::npos) {
      fail(ErrorKind::Invalid,
           "continue_final_message does not work with this model's chat template, which leaves the "
           "end of that message out; choose another formatter");
    }
    const bool trims = !text.contains(end + " ");
    text.resize(place);
    if (trims) text.resize(text.find_last_not_of(" \t\r\n") + 1);
    return text;
  }

  // What an encoder reads before a reply.
  std::string render_context(const PromptParts& parts) const {
    if (chat_template_ == nullptr) return layout_.transcript(parts);
    return render_with_repairs(*chat_template_, layout_.messages(parts), false);
  }

  // A chat template writes its own BOS, if it wants one. The last result is cached, since the parts
  // that are chosen are nearly always the ones just counted.
  const std::vector<Token>& encode(std::string text) {
    if (!tokens_.empty() && text == encoded_) return tokens_;
    tokens_ = tokenizer_.encode_guarded(text);
    encoded_ = std::move(text);
    const bool wants_bos = chat_template_ == nullptr && tokenizer_.adds_bos();
    if (tokens_.empty() || (wants_bos && tokens_.front() != tokenizer_.bos())) {
      tokens_.insert(tokens_.begin(), opening_token());
    }
    return tokens_;
  }

 private:
  Token opening_token() const {
    if (const auto token = tokenizer_.bos().or_else([&] { return tokenizer_.eos(); })) {
      return *token;
    }
    fail(ErrorKind::Invalid, "the prompt is empty; add a message or a response_template");
  }

  const Tokenizer& tokenizer_;
  chat::Formatter formatter_;
  const ChatTemplate* chat_template_;
  PromptLayout layout_;
  ObjectText kwargs_;
  std::string encoded_;
  std::vector<Token> tokens_;
};

PromptBuilder::PromptBuilder(const Path& folder, const TokenizerOptions& options)
    : tokenizer_(folder, options) {
  if (const auto source = find_chat_template(folder)) {
    chat_template_ = std::make_unique<ChatTemplate>(*source, folder);
  }
}

PromptBuilder::PromptBuilder(PromptBuilder&&) noexcept = default;
PromptBuilder& PromptBuilder::operator=(PromptBuilder&&) noexcept = default;
PromptBuilder::~PromptBuilder() = default;

Prompt PromptBuilder::build(const chat::Conversation& conversation,
                            const chat::Formatter& formatter, int max_tokens,
                            const chat::PromptOptions& options) const {
  Assembly job(*this, conversation, chat::resolve(formatter, has_chat_template()));
  job.set_variables(options);
  const auto render = [&](const PromptParts& parts) {
    return options.continues_last_turn ? job.render_continued(parts) : job.render(parts);
  };
  const PromptParts parts =
      job.layout().fit(std::max(max_tokens, 0), job.text_counter(),
                       [&](const PromptParts& tried) { return job.encode(render(tried)).size(); });
  const std::string text = render(parts);
  return {.tokens = job.encode(text),
          .text = ControlGuard::without_marks(text),
          .dropped_messages = job.layout().dropped_messages(parts)};
}

RewardInput PromptBuilder::build_reward_input(const chat::Conversation& conversation,
                                              const chat::Formatter& formatter,
                                              std::span<const std::string> candidates,
                                              int max_tokens) const {
  Assembly job(*this, conversation, for_reward(formatter, has_chat_template()));
  const size_t window = std::max(max_tokens, 0);
  const Replies replies = cut_replies(candidates, window, job.text_counter());

  // A reply's first and last tokens may join their neighbours, so each input is encoded whole, and
  // the one that proves longest may not be the one expected.
  for (size_t spare = 0;; ++spare) {
    const size_t taken = replies.longest_tokens + spare;
    const PromptParts parts = job.layout().fit(
        window - std::min(window, taken), job.text_counter(), [&](const PromptParts& tried) {
          const size_t tokens = job.encode(job.render(tried, replies.longest)).size();
          return tokens - std::min(tokens - 1, replies.longest_tokens);
        });
    std::vector<std::vector<Token>> inputs;
    inputs.reserve(replies.texts.size());
    for (const std::string_view reply : replies.texts) {
      inputs.push_back(job.encode(job.render(parts, reply)));
    }
    if (std::ranges::all_of(inputs, [&](auto& input) { return input.size() <= window; })) {
      for (std::vector<Token>& input : inputs) tokenizer_.drop_final_padding(input);
      return share_context(inputs);
    }
  }
}

std::vector<Encoding> PromptBuilder::build_reward_pairs(const chat::Conversation& conversation,
                                                        const chat::Formatter& formatter,
                                                        std::span<const std::string> candidates,
                                                        int max_tokens) const {
  const Assembly job(*this, conversation, for_reward(formatter, has_chat_template()));
  const size_t window = std::max(max_tokens, 0);
  const size_t room = window - std::min(window, tokenizer_.frame_pair({}, {}).tokens.size());
  const Replies replies = cut_replies(candidates, room, job.text_counter());
  const auto encode = [&](const PromptParts& parts) {
    return tokenizer_.encode_guarded(job.render_context(parts));
  };
  const std::vector<Token> context =
      encode(job.layout().fit(room - replies.longest_tokens, job.text_counter(),
                              [&](const PromptParts& tried) { return encode(tried).size(); }));
  std::vector<Encoding> pairs;
  pairs.reserve(replies.texts.size());
  for (const std::string_view reply : replies.texts) {
    pairs.push_back(tokenizer_.frame_pair(context, tokenizer_.encode(reply, Controls::AsText)));
  }
  return pairs;
}

}  // namespace paddock::text
