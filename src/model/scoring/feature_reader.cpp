#include "model/scoring/feature_reader.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "base/encoding/unicode.h"
#include "base/encoding/utf8.h"
#include "base/strings.h"
#include "domain/protocol/head.h"
#include "model/scoring/artifact_folder.h"
#include "model/scoring/ranking/faults.h"
#include "model/scoring/ranking/recent_part.h"
#include "model/scoring/ranking/signals.h"

namespace paddock::scoring {
namespace {

Features basic_features(const std::string& reply, const std::vector<float>& embedding,
                        const std::vector<float>& of_message) {
  std::vector<float> dense = embedding;
  std::ranges::transform(embedding, of_message, std::back_inserter(dense), std::multiplies());
  dense.push_back(std::log1p(static_cast<float>(length_of(reply))));
  return {std::move(dense), hashed_terms(reply)};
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
  std::vector<Features> features;
  for (std::vector<float>& embedding : embed(texts, std::move(client))) {
    features.push_back({std::move(embedding), hashed_terms(texts[features.size()])});
  }
  return features;
}

std::vector<Features> FeatureReader::of_replies(const chat::Conversation& conversation,
                                                std::span<const Sample> replies, int version,
                                                Client client) {
  const chat::Conversation recent = recent_part(conversation);
  const bool has_signals = version >= protocol::kHeadVersionWithSignals;
  std::vector<std::string> texts(std::from_range,
                                 std::views::transform(texts_of(replies), composed));
  texts.append_range(has_signals ? Topics::texts(recent, window_tokens_)
                                 : std::vector{last_message_of(recent, window_tokens_)});
  const std::vector<std::vector<float>> embeddings = embed(texts, std::move(client));
  const auto of_context = std::span(embeddings).subspan(replies.size());
  if (!has_signals) {
    return {std::from_range,
            std::views::zip_transform(std::bind_back(basic_features, of_context.front()),
                                      std::span(texts).first(replies.size()), embeddings)};
  }

  const Topics topics(recent, of_context);
  const SaidBefore said(recent);
  std::vector<Features> all;
  for (const auto& [reply, text, embedding] : std::views::zip(replies, texts, embeddings)) {
    Features& features = all.emplace_back(basic_features(text, embedding, topics.last_message()));
    const Wording wording = said.compare(text);
    features.dense.append_range(wording_signals(reply, wording));
    features.dense.append_range(topics.signals(embedding));
    features.penalty = fault_penalty(reply, wording, recent.user_name);
  }
  return all;
}

std::vector<FeatureBlock> FeatureReader::reply_blocks(int version) const {
  constexpr float kMinSignalDeviation = 0.15F;
  std::vector<FeatureBlock> blocks{{width_}, {width_}, {1}};
  if (version < protocol::kHeadVersionWithSignals) return blocks;
  blocks.push_back({WordingSignals().size() + Topics::Signals().size(), kMinSignalDeviation});
  return blocks;
}

std::vector<std::vector<float>> FeatureReader::embed(std::span<const std::string> texts,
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

size_t length_of(std::string_view reply) {
  size_t characters = 0;
  for (reply = trim(reply); !reply.empty(); ++characters) {
    reply.remove_prefix(scan_utf8(reply).length);
  }
  return characters;
}

}  // namespace paddock::scoring
