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
  TrainedHead(HeadKind kind, std::unique_ptr<FeatureReader> reader, HeadWeights weights)
      : kind_(kind),
        labels_{kind == HeadKind::Judge ? "unsafe" : "reward"},
        reader_(std::move(reader)),
        weights_(std::move(weights)) {}

  const std::vector<std::string>& labels() const override { return labels_; }

  std::vector<std::string_view> windows(std::string_view text) const override {
    return reader_->windows(text);
  }

  std::vector<Logits> classify(std::span<const std::string> texts, HungUp hung_up) override {
    return score("", texts, {std::move(hung_up)});
  }

  std::vector<Logits> classify_replies(const chat::Conversation& conversation,
                                       const chat::Formatter& /*formatter*/,
                                       std::span<const std::string> candidates,
                                       Client client) override {
    return score(last_message(conversation), candidates, std::move(client));
  }

  std::vector<Logits> classify_continuations(const std::string& prompt,
                                             chat::Formatter /*formatter*/,
                                             std::span<const std::string> candidates,
                                             Client client) override {
    return score(prompt, candidates, std::move(client));
  }

 private:
  // Training files are read with their accents composed, so that is the form the weights know.
  std::vector<Logits> score(std::string_view typed_message,
                            std::span<const std::string> typed_texts, Client client) {
    const std::string message = composed(typed_message);
    const std::vector<std::string> texts(std::from_range,
                                         std::views::transform(typed_texts, composed));
    std::vector<Logits> logits;
    for (const Features& features : kind_ == HeadKind::Judge
                                        ? reader_->of_texts(texts, std::move(client))
                                        : reader_->of_replies(message, texts, std::move(client))) {
      logits.push_back({static_cast<float>(weights_.score(features))});
    }
    return logits;
  }

  HeadKind kind_;
  std::vector<std::string> labels_;
  std::unique_ptr<FeatureReader> reader_;
  HeadWeights weights_;
};

}  // namespace

double HeadWeights::score(const Features& features) const {
  double of_terms = 0;
  for (const Term term : features.terms) of_terms += terms[term];
  return std::inner_product(dense.begin(), dense.end(), features.dense.begin(), double{bias}) +
         of_terms * features.term_value();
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

std::unique_ptr<Scorer> make_trained_head(HeadKind kind, std::unique_ptr<FeatureReader> reader,
                                          HeadWeights weights) {
  const size_t expected = std::ranges::fold_left(
      kind == HeadKind::Judge ? reader->text_blocks() : reader->reply_blocks(), size_t{0},
      std::plus());
  if (weights.dense.size() != expected) {
    fail(ErrorKind::Invalid,
         "the head weighs {} features, and its backbone gives {}; train the head again",
         weights.dense.size(), expected);
  }
  return std::make_unique<TrainedHead>(kind, std::move(reader), std::move(weights));
}

}  // namespace paddock::scoring
