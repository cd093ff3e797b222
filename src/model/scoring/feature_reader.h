#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "model/scoring/backbone.h"
#include "model/scoring/lexical_features.h"
#include "model/scoring/sample.h"

namespace paddock::scoring {

// What a trained head sees of one text.
struct Features {
  std::vector<float> dense;
  std::vector<Term> terms;
  double penalty = 0;  // for a reply's faults; no head weighs it

  // What each of the terms counts for, so that together they have length 1.
  float term_value() const;
};

// Some neighbours among the dense features. A fit lets each block count equally.
struct FeatureBlock {
  size_t size = 0;

  // A fit measures each feature in its own deviations, but in no less than this. Otherwise one that
  // hardly varies in the training rows could get a weight that swamps all others when it does.
  float min_deviation = 0;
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
  // logarithm of its length. From `version` 2 on, the signals of wording and of topic follow, and
  // faults have their penalty.
  std::vector<Features> of_replies(const chat::Conversation& conversation,
                                   std::span<const Sample> replies, int version,
                                   Client client = {});

  std::vector<FeatureBlock> text_blocks() const { return {{width_}}; }
  std::vector<FeatureBlock> reply_blocks(int version) const;

 private:
  std::vector<std::vector<float>> embed(std::span<const std::string> texts, Client client);

  backend::Compute& compute_;
  text::PromptBuilder builder_;
  size_t width_ = 0;
  size_t window_tokens_ = 0;
  FairLock backbone_lock_;
  std::unique_ptr<Backbone> backbone_;
};

// In characters, without the space around it.
size_t length_of(std::string_view reply);

}  // namespace paddock::scoring
