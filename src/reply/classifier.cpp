#include "reply/classifier.h"

#include <algorithm>

#include "kernels/logits.h"
#include "kernels/tiles.h"

namespace paddock::reply {
namespace {

constexpr size_t kLongestText = 8192;  // tokens

std::unique_ptr<Backbone> load_backbone(const weights::Model& model, Compute& compute,
                                        engine::KvType kv_type) {
  if (!model.architecture().is_decoder) {
    return make_backbone(engine::load_native_encoder(model, compute.pool()));
  }
  // Room for the longest text and for the part-filled pages of one turn. Only what is used is
  // taken.
  const uint64_t budget = kv_bytes(model.architecture(), kv_type, 2 * kLongestText);
  return make_backbone(engine::load_native_decoder(model, compute.pool(), {budget, kv_type}));
}

}  // namespace

Classifier::Classifier(const weights::Model& model, text::PromptBuilder builder, Compute& compute,
                       const ClassifierOptions& options)
    : compute_(compute),
      head_(model),
      labels_(model.architecture().labels),
      builder_(std::move(builder)),
      context_length_(std::min<size_t>(model.architecture().context_length, kLongestText)),
      reply_window_(options.reply_window),
      backbone_(load_backbone(model, compute, options.kv_type)) {}

std::vector<Classifier::Logits> Classifier::classify(std::span<const std::string> texts,
                                                     HungUp hung_up) {
  std::vector<text::Encoding> encodings;
  for (const std::string& text : texts) {
    encodings.push_back(builder_.tokenizer().encode_single(text, context_length_));
    if (!encodings.back().tokens.empty()) continue;
    fail(ErrorKind::Invalid, "texts[{}] is empty; leave it out", encodings.size() - 1);
  }
  Turns turns(compute_, std::move(hung_up));
  const std::lock_guard lock(backbone_mutex_);
  return judge(backbone_->read(encodings, turns));
}

std::vector<Classifier::Logits> Classifier::classify_replies(
    const chat::Conversation& conversation, const chat::Formatter& formatter,
    std::span<const std::string> candidates, HungUp hung_up) {
  size_t window = reply_window_;
  for (const std::string& candidate : candidates) {
    const size_t tokens =
        builder_.tokenizer().encode_single(candidate, context_length_).tokens.size();
    window = std::max(window, 2 * tokens);
  }
  const auto most_tokens = static_cast<int>(std::min(window, context_length_));
  Turns turns(compute_, std::move(hung_up));
  const std::lock_guard lock(backbone_mutex_);
  return judge(
      backbone_->read_replies(builder_, conversation, formatter, candidates, most_tokens, turns));
}

std::vector<Classifier::Logits> Classifier::classify_continuations(
    const std::string& prompt, chat::Formatter formatter, std::span<const std::string> candidates,
    HungUp hung_up) {
  if (formatter.kind == chat::Formatter::Kind::Default && !builder_.has_chat_template()) {
    formatter = {.kind = chat::Formatter::Kind::Templates,
                 .bot_template = "{message}",
                 .user_template = "{message}",
                 .truncate_by_message = false};
  }
  return classify_replies({.messages = {{chat::Role::User, prompt}}}, formatter, candidates,
                          std::move(hung_up));
}

std::vector<Classifier::Logits> Classifier::judge(std::span<const Backbone::State> states) const {
  std::vector<Logits> logits;
  logits.reserve(states.size());
  for (const Backbone::State& state : states) logits.push_back(head_.logits(state));
  return logits;
}

double score_of(std::span<const float> logits) {
  if (logits.size() == 1) return logits.front();
  return logits.back() - kernels::log_sum_exp(logits.first(logits.size() - 1));
}

uint64_t kv_bytes(const weights::Architecture& architecture, engine::KvType type, size_t tokens) {
  const uint64_t value_bytes = type == engine::KvType::F16 ? 2 : 4;
  const uint64_t padded_head_size = kernels::tiles_in(architecture.head_size) * kernels::kTile;
  return tokens * value_bytes * 2 * architecture.layers * architecture.kv_heads * padded_head_size;
}

}  // namespace paddock::reply
