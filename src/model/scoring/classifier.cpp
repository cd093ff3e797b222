#include "model/scoring/classifier.h"

#include <algorithm>

#include "model/scoring/backbone.h"

namespace paddock::scoring {
namespace {

// Few classifiers have been trained on longer texts, whatever their context.
constexpr size_t kWindowTokens = 512;

}  // namespace

Classifier::Classifier(std::unique_ptr<ClassifierModel> model, text::PromptBuilder builder,
                       int reply_window)
    : model_(std::move(model)),
      facts_(model_->facts()),
      builder_(std::move(builder)),
      context_length_(std::min(facts_.context_length, kMaxText)),
      reply_window_(reply_window) {}

std::vector<std::string_view> Classifier::windows(std::string_view text) const {
  return windows_of(text, builder_.tokenizer(), std::min(context_length_, kWindowTokens));
}

std::vector<Classifier::Logits> Classifier::classify(std::span<const std::string> texts,
                                                     HungUp hung_up) {
  std::vector<text::Encoding> encodings;
  for (const std::string& text : texts) {
    encodings.push_back(builder_.tokenizer().encode_single(text, context_length_));
    if (facts_.is_decoder) builder_.tokenizer().drop_final_padding(encodings.back().tokens);
    if (!encodings.back().tokens.empty()) continue;
    fail(ErrorKind::Invalid, "texts[{}] is empty; leave it out", encodings.size() - 1);
  }
  return model_->read(encodings, {std::move(hung_up)});
}

std::vector<Classifier::Logits> Classifier::classify_replies(const chat::Conversation& conversation,
                                                             const chat::Formatter& formatter,
                                                             std::span<const Sample> candidates,
                                                             Client client) {
  size_t window = reply_window_;
  const std::vector<std::string> texts = texts_of(candidates);
  for (const std::string& text : texts) {
    const size_t tokens = builder_.tokenizer().encode_single(text, context_length_).tokens.size();
    window = std::max(window, 2 * tokens);
  }
  const auto max_tokens = static_cast<int>(std::min(window, context_length_));
  return model_->read_replies(builder_, conversation, formatter, texts, max_tokens,
                              std::move(client));
}

std::vector<Classifier::Logits> Classifier::classify_continuations(
    const std::string& prompt, chat::Formatter formatter, std::span<const Sample> candidates,
    Client client) {
  if (formatter.kind == chat::Formatter::Kind::Default && !builder_.has_chat_template()) {
    formatter = {.kind = chat::Formatter::Kind::Templates,
                 .bot_template = "{message}",
                 .user_template = "{message}",
                 .truncate_by_message = false};
  }
  return classify_replies({.messages = {{chat::Role::User, prompt}}}, formatter, candidates,
                          std::move(client));
}

}  // namespace paddock::scoring
