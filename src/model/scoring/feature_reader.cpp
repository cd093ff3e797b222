#include "model/scoring/feature_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/encoding/utf8.h"
#include "base/strings.h"
#include "model/scoring/artifact_folder.h"

namespace paddock::scoring {
namespace {

void add_direction(std::span<const float> state, std::vector<float>& sum) {
  const double norm = std::sqrt(std::inner_product(state.begin(), state.end(), state.begin(), 0.0));
  if (!std::isfinite(norm)) {
    fail(ErrorKind::Invalid, "the backbone's outputs are not finite; choose another backbone");
  }
  if (norm == 0) return;
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += static_cast<float>(state[i] / norm);
}

}  // namespace

float Features::term_value() const {
  return 1 / std::sqrt(static_cast<float>(std::max<size_t>(terms.size(), 1)));
}

FeatureReader::FeatureReader(const Path& folder, int window_tokens, backend::Compute& compute)
    : compute_(compute), builder_(load_prompt_builder(folder)) {
  const auto model = open_weights(folder);
  width_ = model->architecture().hidden_size;
  window_tokens_ = std::min(window_tokens, model->architecture().context_length);
  backbone_ = load_backbone(*model, compute, cpu::KvType::F16);
}

std::vector<std::string_view> FeatureReader::windows(std::string_view text) const {
  return windows_of(text, builder_.tokenizer(), window_tokens_);
}

std::vector<Features> FeatureReader::of_texts(std::span<const std::string> texts, Client client) {
  const std::vector<std::string_view> views(texts.begin(), texts.end());
  std::vector<Features> features;
  for (std::vector<float>& embedding : embed(views, std::move(client))) {
    features.push_back({std::move(embedding), hashed_terms(texts[features.size()])});
  }
  return features;
}

std::vector<Features> FeatureReader::of_replies(std::string_view message,
                                                std::span<const std::string> replies,
                                                Client client) {
  // Of a long message only the two ends count, so that ranking takes a bounded time.
  constexpr size_t kMaxBytesPerToken = 8;
  const size_t end_bytes = window_tokens_ * kMaxBytesPerToken / 2;
  const std::string ends = message.size() <= 2 * end_bytes
                               ? std::string(message)
                               : fmt::format("{} {}", message.substr(0, end_bytes),
                                             message.substr(message.size() - end_bytes));
  std::vector<std::string_view> texts(replies.begin(), replies.end());
  texts.push_back(ends);
  const std::vector<std::vector<float>> embeddings = embed(texts, std::move(client));

  std::vector<Features> features;
  for (size_t index = 0; index < replies.size(); ++index) {
    std::vector<float> dense = embeddings[index];
    std::ranges::transform(embeddings[index], embeddings.back(), std::back_inserter(dense),
                           std::multiplies());
    dense.push_back(std::log1p(static_cast<float>(length_of(replies[index]))));
    features.push_back({std::move(dense), hashed_terms(replies[index])});
  }
  return features;
}

std::vector<std::vector<float>> FeatureReader::embed(std::span<const std::string_view> texts,
                                                     Client client) {
  std::vector<text::Encoding> encodings;
  std::vector<size_t> owners;  // for each encoding, its text
  for (size_t index = 0; index < texts.size(); ++index) {
    for (const std::string_view window : windows(texts[index])) {
      text::Encoding encoding = builder_.tokenizer().encode_single(window, window_tokens_);
      if (encoding.tokens.empty()) continue;
      encodings.push_back(std::move(encoding));
      owners.push_back(index);
    }
  }
  Turns turns(compute_, backbone_lock_, std::move(client));
  const std::vector<Backbone::State> states = backbone_->read_means(encodings, turns);

  std::vector sums(texts.size(), std::vector<float>(width_));
  for (size_t i = 0; i < states.size(); ++i) add_direction(states[i], sums[owners[i]]);
  std::vector embeddings(texts.size(), std::vector<float>(width_));
  for (size_t i = 0; i < sums.size(); ++i) add_direction(sums[i], embeddings[i]);
  return embeddings;
}

std::string_view last_message(const chat::Conversation& conversation) {
  for (const chat::Message& message : conversation.messages | std::views::reverse) {
    if (message.role != chat::Role::System) return message.text;
  }
  return {};
}

size_t length_of(std::string_view reply) {
  size_t characters = 0;
  for (reply = trim(reply); !reply.empty(); ++characters) {
    reply.remove_prefix(scan_utf8(reply).length);
  }
  return characters;
}

}  // namespace paddock::scoring
