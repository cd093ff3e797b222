#pragma once

#include <memory>

#include "model/scoring/classifier_model.h"
#include "model/scoring/scorer.h"

namespace paddock::scoring {

// A Hugging Face sequence classifier, which brings its own head.
class Classifier final : public Scorer {
 public:
  // `reply_window` is as in ScorerOptions.
  Classifier(std::unique_ptr<ClassifierModel> model, text::PromptBuilder builder, int reply_window);

  const std::vector<std::string>& labels() const override { return facts_.labels; }
  std::vector<std::string_view> windows(std::string_view text) const override;

  std::vector<Logits> classify(std::span<const std::string> texts, HungUp hung_up) override;
  std::vector<Logits> classify_replies(const chat::Conversation& conversation,
                                       const chat::Formatter& formatter,
                                       std::span<const Sample> candidates, Client client) override;
  std::vector<Logits> classify_continuations(const std::string& prompt, chat::Formatter formatter,
                                             std::span<const Sample> candidates,
                                             Client client) override;

 private:
  std::unique_ptr<ClassifierModel> model_;
  ClassifierModel::Facts facts_;
  text::PromptBuilder builder_;
  size_t context_length_;
  size_t reply_window_;
};

}  // namespace paddock::scoring
