#include "model/scoring/trained_head.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/encoding/unicode.h"
#include "model/weights/safetensors.h"

namespace paddock::scoring {
namespace {

using protocol::HeadKind;

class TrainedHead final : public Scorer {
 public:
  TrainedHead(const protocol::Head& head, std::unique_ptr<FeatureReader> reader,
              HeadWeights weights)
      : kind_(head.kind),
        version_(head.version),
        labels_{kind_ == HeadKind::Judge ? "unsafe" : "reward"},
        reader_(std::move(reader)),
        weights_(std::move(weights)) {}

  const std::vector<std::string>& labels() const override { return labels_; }

  bool reads_logprobs() const override {
    return kind_ == HeadKind::Reward && version_ >= protocol::kHeadVersionWithSignals;
  }

  std::vector<std::string_view> windows(std::string_view text) const override {
    return reader_->windows(text);
  }

  std::vector<Logits> classify(std::span<const std::string> texts, HungUp hung_up) override {
    return classify_replies({}, {}, as_samples(texts), {std::move(hung_up)});
  }

  std::vector<Logits> classify_replies(const chat::Conversation& conversation,
                                       const chat::Formatter& /*formatter*/,
                                       std::span<const Sample> candidates, Client client) override {
    std::vector<Logits> logits;
    for (const Features& features : read(conversation, candidates, std::move(client))) {
      logits.push_back({static_cast<float>(weights_.score(features))});
    }
    return logits;
  }

  std::vector<Logits> classify_continuations(const std::string& prompt, chat::Formatter formatter,
                                             std::span<const Sample> candidates,
                                             Client client) override {
    return classify_replies({.messages = {{chat::Role::User, prompt}}}, formatter, candidates,
                            std::move(client));
  }

 private:
  std::vector<Features> read(const chat::Conversation& conversation,
                             std::span<const Sample> candidates, Client client) {
    if (kind_ == HeadKind::Reward) {
      return reader_->of_replies(conversation, candidates, version_, std::move(client));
    }
    // Training files are read with their accents composed, so that is the form the weights know.
    const std::vector<std::string> texts(std::from_range,
                                         std::views::transform(texts_of(candidates), composed));
    return reader_->of_texts(texts, std::move(client));
  }

  HeadKind kind_;
  int version_;
  std::vector<std::string> labels_;
  std::unique_ptr<FeatureReader> reader_;
  HeadWeights weights_;
};

}  // namespace

double HeadWeights::score(const Features& features) const {
  double of_terms = 0;
  for (const Term term : features.terms) of_terms += terms[term];
  return std::inner_product(dense.begin(), dense.end(), features.dense.begin(), double{bias}) +
         of_terms * features.term_value() - features.penalty;
}

HeadWeights read_head_weights(const Path& file) {
  const std::vector<weights::StoredTensor> tensors = weights::read_safetensors(file);
  const auto read = [&](std::string_view name, std::optional<size_t> size) {
    const auto found = std::ranges::find(tensors, name, &weights::StoredTensor::name);
    std::vector<float> values;
    if (found != tensors.end()) values = weights::values_of(found->map());
    if (values.empty() || values.size() != size.value_or(values.size()) ||
        !std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      fail(ErrorKind::Invalid, "{} has no usable tensor '{}'; train the head again",
           file.filename().string(), name);
    }
    return values;
  };
  return {read("dense", {}), read("terms", kTermBuckets), read("bias", 1).front()};
}

void write_head_weights(const Path& file, const HeadWeights& weights) {
  weights::write_safetensors(
      file, {{"dense", weights.dense}, {"terms", weights.terms}, {"bias", {&weights.bias, 1}}});
}

std::unique_ptr<Scorer> make_trained_head(const protocol::Head& head,
                                          std::unique_ptr<FeatureReader> reader,
                                          HeadWeights weights) {
  size_t expected = 0;
  for (const FeatureBlock& block :
       head.kind == HeadKind::Judge ? reader->text_blocks() : reader->reply_blocks(head.version)) {
    expected += block.size;
  }
  if (weights.dense.size() != expected) {
    fail(ErrorKind::Invalid,
         "the head weighs {} features, and its backbone gives {}; train the head again",
         weights.dense.size(), expected);
  }
  return std::make_unique<TrainedHead>(head, std::move(reader), std::move(weights));
}

}  // namespace paddock::scoring
