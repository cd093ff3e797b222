#pragma once

#include <memory>
#include <span>
#include <vector>

#include "model/backend/compute.h"
#include "model/engine/sequence.h"
#include "model/scoring/sample.h"
#include "model/text/prompt/prompt_builder.h"

namespace paddock::scoring {

// Finds how likely a chat model is to write replies that came from elsewhere. In a worker the
// sampler knows that already. Not thread-safe.
class LogprobReader {
 public:
  // Throws Invalid unless `folder` is a chat model's GGUF artifact. `compute` must outlive it.
  LogprobReader(const Path& folder, backend::Compute& compute);

  // Fills in the `logprob` of each reply that has text. The model reads the chat as a submission
  // with default settings would, and the reply's first 1,024 tokens.
  void read(const chat::Conversation& conversation, std::span<Sample> replies);

 private:
  void read_prompt(std::span<const Token> tokens);
  double mean_logprob(std::span<const Token> tokens);

  text::PromptBuilder builder_;
  std::unique_ptr<engine::Decoder> decoder_;
  size_t window_;  // in tokens: for the chat, and again for the reply

  // The latest prompt, since the next row often goes on from it.
  engine::Sequence prompt_;
  std::vector<Token> prompt_tokens_;
};

}  // namespace paddock::scoring
