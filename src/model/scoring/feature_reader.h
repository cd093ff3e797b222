#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "model/scoring/backbone.h"
#include "model/scoring/lexical_features.h"

namespace paddock::scoring {

// What a trained head sees of one text.
struct Features {
  std::vector<float> dense;
  std::vector<Term> terms;

  // What each of the terms counts for, so that together they have length 1.
  float term_value() const;
};

// Turns texts into features with a frozen backbone, for training and for scoring alike. A text's
// embedding is the mean of its tokens' last hidden states, scaled to length 1; past one window, it
// is the mean of its windows' embeddings. Any number of threads may share one.
class FeatureReader {
 public:
  // `folder` is the artifact of any encoder or decoder.
  FeatureReader(const Path& folder, int window_tokens, backend::Compute& compute);

  size_t width() const { return width_; }  // of an embedding
  std::vector<std::string_view> windows(std::string_view text) const;

  // Dense: the embedding.
  std::vector<Features> of_texts(std::span<const std::string> texts, Client client = {});

  // Dense: the reply's embedding, its product with that of the message that it answers, and the
  // logarithm of its length.
  std::vector<Features> of_replies(std::string_view message, std::span<const std::string> replies,
                                   Client client = {});

  // The sizes of those parts.
  std::vector<size_t> text_blocks() const { return {width_}; }
  std::vector<size_t> reply_blocks() const { return {width_, width_, 1}; }

 private:
  std::vector<std::vector<float>> embed(std::span<const std::string_view> texts, Client client);

  backend::Compute& compute_;
  text::PromptBuilder builder_;
  size_t width_ = 0;
  size_t window_tokens_ = 0;
  FairLock backbone_lock_;
  std::unique_ptr<Backbone> backbone_;
};

// The last message that is not a system's; empty if there is none.
std::string_view last_message(const chat::Conversation& conversation);

// In characters, without the space around it.
size_t length_of(std::string_view reply);

}  // namespace paddock::scoring
