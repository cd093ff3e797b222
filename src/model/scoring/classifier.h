#pragma once

#include <memory>

#include "model/cpu/classifier_head.h"
#include "model/scoring/backbone.h"
#include "model/scoring/scorer.h"

namespace paddock::scoring {

// A Hugging Face sequence classifier, which brings its own head.
class Classifier final : public Scorer {
 public:
  // Copies the weights. Throws Invalid if the model is not a sequence classifier.
  Classifier(const weights::Model& model, text::PromptBuilder builder, backend::Compute& compute,
             const ScorerOptions& options = {});

  const std::vector<std::string>& labels() const override { return labels_; }
  std::vector<std::string_view> windows(std::string_view text) const override;

  std::vector<Logits> classify(std::span<const std::string> texts, HungUp hung_up) override;
  std::vector<Logits> classify_replies(const chat::Conversation& conversation,
                                       const chat::Formatter& formatter,
                                       std::span<const std::string> candidates,
                                       Client client) override;
  std::vector<Logits> classify_continuations(const std::string& prompt, chat::Formatter formatter,
                                             std::span<const std::string> candidates,
                                             Client client) override;

 private:
  std::vector<Logits> judge(std::span<const Backbone::State> states) const;

  backend::Compute& compute_;
  cpu::ClassifierHead head_;
  std::vector<std::string> labels_;
  text::PromptBuilder builder_;
  bool is_decoder_;
  size_t context_length_;
  size_t reply_window_;
  FairLock backbone_lock_;
  std::unique_ptr<Backbone> backbone_;
};

}  // namespace paddock::scoring
