#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/classifier_head.h"
#include "engine/native_decoder.h"
#include "reply/backbone.h"
#include "reply/generator.h"

namespace paddock::reply {

struct ClassifierOptions {
  // How much of a conversation's end is read with a reply. A long reply widens it to twice its own
  // length, within the model's context.
  int reply_window = 256;
  engine::KvType kv_type = engine::KvType::F16;
};

// A head on a backbone: the one way that text is scored. Any number of threads may share one.
// Scoring ends with Unavailable, within one turn, once `hung_up` says so.
class Classifier {
 public:
  using Logits = std::vector<float>;  // one for each label

  // Copies the weights. Throws Invalid if the model is not a sequence classifier.
  Classifier(const weights::Model& model, text::PromptBuilder builder, Compute& compute,
             const ClassifierOptions& options = {});

  const std::vector<std::string>& labels() const { return labels_; }

  // Reads each text as it is, or as much of its start as fits. Throws Invalid for an empty one.
  std::vector<Logits> classify(std::span<const std::string> texts, HungUp hung_up);

  // Reads each candidate as the bot's next message.
  std::vector<Logits> classify_replies(const chat::Conversation& conversation,
                                       const chat::Formatter& formatter,
                                       std::span<const std::string> candidates, HungUp hung_up);

  // Reads each candidate straight after a raw prompt, unless there is a formatter or a chat
  // template: then the prompt is a user's message.
  std::vector<Logits> classify_continuations(const std::string& prompt, chat::Formatter formatter,
                                             std::span<const std::string> candidates,
                                             HungUp hung_up);

 private:
  std::vector<Logits> judge(std::span<const Backbone::State> states) const;

  Compute& compute_;
  engine::ClassifierHead head_;
  std::vector<std::string> labels_;
  text::PromptBuilder builder_;
  size_t context_length_;
  size_t reply_window_;
  std::mutex backbone_mutex_;
  std::unique_ptr<Backbone> backbone_;
};

// A lone logit is the score. Of several, it is the log-odds of the last label.
double score_of(std::span<const float> logits);

// What the keys and values of so many tokens take.
uint64_t kv_bytes(const weights::Architecture& architecture, engine::KvType type, size_t tokens);

}  // namespace paddock::reply
