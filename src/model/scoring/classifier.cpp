#include "model/scoring/classifier.h"

#include <algorithm>

namespace paddock::scoring {
namespace {

// Few classifiers have been trained on longer texts, whatever their context.
constexpr size_t kWindowTokens = 512;

}  // namespace

Classifier::Classifier(const weights::Model& model, text::PromptBuilder builder,
                       backend::Compute& compute, const ScorerOptions& options)
    : compute_(compute),
      head_(model),
      labels_(model.architecture().labels),
      builder_(std::move(builder)),
      is_decoder_(model.architecture().is_decoder),
      context_length_(std::min<size_t>(model.architecture().context_length, kMaxText)),
      reply_window_(options.reply_window),
      backbone_(load_backbone(model, compute, options.kv_type)) {}

std::vector<std::string_view> Classifier::windows(std::string_view text) const {
  return windows_of(text, builder_.tokenizer(), std::min(context_length_, kWindowTokens));
}

std::vector<Classifier::Logits> Classifier::classify(std::span<const std::string> texts,
                                                     HungUp hung_up) {
  std::vector<text::Encoding> encodings;
  for (const std::string& text : texts) {
    encodings.push_back(builder_.tokenizer().encode_single(text, context_length_));
    if (is_decoder_) builder_.tokenizer().drop_final_padding(encodings.back().tokens);
    if (!encodings.back().tokens.empty()) continue;
    fail(ErrorKind::Invalid, "texts[{}] is empty; leave it out", encodings.size() - 1);
  }
  Turns turns(compute_, backbone_lock_, {std::move(hung_up)});
  return judge(backbone_->read(encodings, turns));
}

std::vector<Classifier::Logits> Classifier::classify_replies(
    const chat::Conversation& conversation, const chat::Formatter& formatter,
    std::span<const std::string> candidates, Client client) {
  size_t window = reply_window_;
  for (const std::string& candidate : candidates) {
    const size_t tokens =
        builder_.tokenizer().encode_single(candidate, context_length_).tokens.size();
    window = std::max(window, 2 * tokens);
  }
  const auto max_tokens = static_cast<int>(std::min(window, context_length_));
  Turns turns(compute_, backbone_lock_, std::move(client));
  return judge(
      backbone_->read_replies(builder_, conversation, formatter, candidates, max_tokens, turns));
}

std::vector<Classifier::Logits> Classifier::classify_continuations(
    const std::string& prompt, chat::Formatter formatter, std::span<const std::string> candidates,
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

std::vector<Classifier::Logits> Classifier::judge(std::span<const Backbone::State> states) const {
  std::vector<Logits> logits;
  logits.reserve(states.size());
  for (const Backbone::State& state : states) logits.push_back(head_.logits(state));
  return logits;
}

}  // namespace paddock::scoring
