#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/scoring/scorer.h"
#include "model/text/prompt/prompt_builder.h"
#include "model/vllm/server.h"
#include "model/weights/model.h"

namespace paddock::scoring {

// The network of a sequence classifier, wherever it runs. Any number of threads may share one.
class ClassifierModel {
 public:
  struct Facts {
    std::vector<std::string> labels;
    bool is_decoder = true;
    size_t context_length = 0;
  };

  virtual ~ClassifierModel() = default;

  virtual Facts facts() const = 0;

  // No encoding may be empty.
  virtual std::vector<Scorer::Logits> read(std::span<const text::Encoding> texts,
                                           Client client) = 0;

  // Each candidate as the next message of the conversation, in `max_tokens` together.
  virtual std::vector<Scorer::Logits> read_replies(const text::PromptBuilder& builder,
                                                   const chat::Conversation& conversation,
                                                   const chat::Formatter& formatter,
                                                   std::span<const std::string> candidates,
                                                   int max_tokens, Client client) = 0;
};

// In this process. Copies the weights. Throws Invalid if the model is not a sequence classifier.
std::unique_ptr<ClassifierModel> load_classifier_model(const weights::Model& model,
                                                       backend::Compute& compute,
                                                       cpu::KvType kv_type);

// On a vLLM that is ready, and must stay.
std::unique_ptr<ClassifierModel> make_classifier_model(vllm::Server& server);

}  // namespace paddock::scoring
