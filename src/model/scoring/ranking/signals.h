#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "domain/chat/conversation.h"
#include "model/scoring/ranking/wording.h"
#include "model/scoring/sample.h"

// A few numbers that tell a good reply from a poor one on any topic. Reward heads weigh them, and
// depend on every detail: see protocol::kHeadVersion.
namespace paddock::scoring {

// These mean the same with any backbone.
using WordingSignals = std::array<float, 8>;
WordingSignals wording_signals(const Sample& reply, const Wording& wording);

// What a reply's embedding is compared with.
class Topics {
 public:
  using Embedding = std::vector<float>;  // of length 1, or all zeros
  using Signals = std::array<float, 5>;

  // The texts to embed for a recent_part: the persona, then a few turns, newest first.
  static std::vector<std::string> texts(const chat::Conversation& recent, size_t window_tokens);

  // One embedding for each of those texts. They must outlive it.
  Topics(const chat::Conversation& recent, std::span<const Embedding> embeddings);

  const Embedding& last_message() const { return turns_.front(); }
  Signals signals(const Embedding& reply) const;

 private:
  const Embedding& persona_;
  std::span<const Embedding> turns_;
  std::vector<bool> is_own_;  // for each of those
  Embedding chat_;
};

// Adds `weight` times the direction of `vector`. Throws Invalid unless that is finite.
void add_direction(std::span<const float> vector, std::vector<float>& sum, double weight = 1);

// The message that a reward head of version 1 reads, cut to what it reads of it.
std::string last_message_of(const chat::Conversation& recent, size_t window_tokens);

}  // namespace paddock::scoring
