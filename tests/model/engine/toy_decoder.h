#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <vector>

#include "base/error.h"
#include "model/engine/decoder.h"

namespace paddock::engine {

// Its logits are a hash of all the tokens so far, so any slip in what a sequence holds shows.
class ToyDecoder final : public Decoder {
 public:
  static constexpr size_t kVocabulary = 50;
  static constexpr size_t kPageTokens = 4;
  static constexpr Token kPoison = 99;  // a sequence that holds it gives NaN

  explicit ToyDecoder(size_t pages, size_t sequences = SIZE_MAX, size_t saved_tokens = 0)
      : total_pages_(pages), max_sequences_(sequences), max_saved_tokens_(saved_tokens) {}

  // For each call of `forward` that succeeded, how many tokens each sequence was given.
  std::vector<std::vector<size_t>> steps;

  size_t vocabulary_size() const override { return kVocabulary; }
  size_t context_length() const override { return 4096; }
  Capacity capacity() const override {
    return {.page_tokens = kPageTokens,
            .page_bytes = 1,
            .total_pages = total_pages_,
            .free_pages = total_pages_ - pages_in(sequences_),
            .max_sequences = max_sequences_,
            .max_saved_tokens = max_saved_tokens_};
  }

  SequenceId create() override { return add({}); }
  SequenceId fork(SequenceId parent) override { return add(sequences_.at(parent)); }
  void release(SequenceId id) override { sequences_.erase(id); }
  size_t length(SequenceId id) const override { return sequences_.at(id).tokens.size(); }
  void truncate(SequenceId id, size_t length) override {
    sequences_.at(id).tokens.resize(length);
    sequences_.at(id).pages.resize((length + kPageTokens - 1) / kPageTokens);
  }

  std::optional<SavedSequence> save(SequenceId id) override {
    return SavedSequence{length(id), {std::from_range, sequences_.at(id).tokens}};
  }
  std::optional<SequenceId> restore(const SavedSequence& saved) override {
    Held held{{std::from_range, saved.bytes}};
    while (held.pages.size() * kPageTokens < saved.length) held.pages.push_back(++last_id_);
    if (held.pages.size() > capacity().free_pages) return std::nullopt;
    return add(std::move(held));
  }

  Rows forward(std::span<const Extension> batch, Output) override {
    Sequences after = sequences_;
    std::vector<size_t> sizes;
    logits_.clear();
    for (const Extension& extension : batch) {
      Held& held = after.at(extension.sequence);
      if (held.tokens.size() % kPageTokens != 0) held.pages.back() = ++last_id_;
      held.tokens.insert(held.tokens.end(), extension.tokens.begin(), extension.tokens.end());
      while (held.pages.size() * kPageTokens < held.tokens.size()) held.pages.push_back(++last_id_);
      if (extension.outputs > 0) add_logits(held.tokens);
      sizes.push_back(extension.tokens.size());
    }
    if (pages_in(after) > total_pages_) fail(ErrorKind::Busy, "out of pages");
    sequences_ = std::move(after);
    steps.push_back(sizes);
    return {logits_.data(), logits_.size() / kVocabulary, kVocabulary, kVocabulary};
  }

 private:
  struct Held {
    std::vector<Token> tokens;
    std::vector<int> pages;
  };
  using Sequences = std::map<SequenceId, Held>;

  static size_t pages_in(const Sequences& sequences) {
    std::set<int> pages;
    for (const auto& [id, held] : sequences) pages.insert(held.pages.begin(), held.pages.end());
    return pages.size();
  }

  SequenceId add(Held held) {
    if (sequences_.size() == max_sequences_) fail(ErrorKind::Busy, "out of sequences");
    return sequences_.emplace(SequenceId{++last_id_}, std::move(held)).first->first;
  }

  void add_logits(const std::vector<Token>& tokens) {
    std::seed_seq hash(tokens.begin(), tokens.end());
    std::minstd_rand random(hash);
    const bool poisoned = std::ranges::contains(tokens, kPoison);
    for (size_t i = 0; i < kVocabulary; ++i) {
      logits_.push_back(poisoned ? NAN : static_cast<float>(random() % 1000) / 300);
    }
  }

  size_t total_pages_;
  size_t max_sequences_;
  size_t max_saved_tokens_;
  int last_id_ = 0;
  Sequences sequences_;
  std::vector<float> logits_;
};

}  // namespace paddock::engine
