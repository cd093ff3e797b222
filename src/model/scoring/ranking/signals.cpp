#include "model/scoring/ranking/signals.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/encoding/utf8.h"
#include "base/error.h"
#include "base/strings.h"
#include "domain/chat/words.h"
#include "model/scoring/ranking/recent_part.h"

namespace paddock::scoring {
namespace {

constexpr size_t kEmbeddedTurns = 4;
constexpr size_t kBytesPerToken = 4;

float log_of(size_t count) { return std::log1p(static_cast<float>(count)); }

size_t last_character_length(std::string_view text) {
  size_t length = 0;
  for (; !text.empty(); text.remove_prefix(length)) length = scan_utf8(text).length;
  return length;
}

// Short replies often go without a full stop.
bool breaks_off(std::string_view text, size_t words) {
  constexpr size_t kMinWords = 8;
  if (words < kMinWords) return false;
  text = trim(text);
  const std::string_view last = text.substr(text.size() - last_character_length(text));
  return std::string_view(",;:-(，、،").contains(last) ||
         (!std::string_view("0123456789").contains(last) && !chat::words_of(last).empty());
}

// A reply that its own model finds unlikely has lost the thread. One that is more than usually
// likely is only bland or a copy, and gains nothing. A reply without the figure counts as usual.
float implausibility(std::optional<double> logprob) {
  constexpr double kUsual = -2;
  constexpr double kLowest = -7;
  if (!logprob || std::isnan(*logprob)) return 0;
  return static_cast<float>(kUsual - std::clamp(*logprob, kLowest, kUsual));
}

float cosine(const Topics::Embedding& one, const Topics::Embedding& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0F);
}

}  // namespace

WordingSignals wording_signals(const Sample& reply, const Wording& wording) {
  return {log_of(wording.new_words),
          log_of(wording.new_long_words),
          static_cast<float>(wording.own_echo),
          static_cast<float>(wording.user_echo),
          static_cast<float>(wording.self_echo),
          static_cast<float>(reply.text.contains('?') || reply.text.contains("？") ||
                             reply.text.contains("؟")),
          static_cast<float>(breaks_off(reply.text, wording.words)),
          implausibility(reply.logprob)};
}

std::vector<std::string> Topics::texts(const chat::Conversation& recent, size_t window_tokens) {
  const size_t end_bytes = window_tokens * kBytesPerToken / 2;
  std::vector<std::string> texts{recent.memory.substr(0, 2 * end_bytes),
                                 last_message_of(recent, window_tokens)};
  for (const chat::Message& turn : recent.messages | std::views::reverse |
                                       std::views::take(kEmbeddedTurns) | std::views::drop(1)) {
    texts.push_back(ends_of(turn.text, end_bytes));
  }
  return texts;
}

// The chat's topic leans to its newer turns and its longer ones: "Why?" has none of its own.
Topics::Topics(const chat::Conversation& recent, std::span<const Embedding> embeddings)
    : persona_(embeddings.front()), turns_(embeddings.subspan(1)), chat_(persona_.size()) {
  constexpr double kFading = 0.6;
  constexpr size_t kMaxBytes = 500;
  Embedding sum(chat_.size());
  double freshness = 1;
  for (const auto& [turn, embedding] :
       std::views::zip(recent.messages | std::views::reverse, turns_)) {
    is_own_.push_back(turn.role == chat::Role::Assistant);
    add_direction(embedding, sum, freshness * std::sqrt(std::min(turn.text.size(), kMaxBytes)));
    freshness *= kFading;
  }
  add_direction(sum, chat_);
}

// Nearness counts up to the point where a reply is on topic. Far past it, it says the same again.
Topics::Signals Topics::signals(const Embedding& reply) const {
  constexpr float kOnTopic = 0.5F;
  constexpr float kSameMeaning = 0.6F;
  const auto sameness = [&](bool of_own) {
    float nearest = kSameMeaning;
    for (const auto& [turn, is_own] : std::views::zip(turns_, is_own_)) {
      if (is_own == of_own) nearest = std::max(nearest, cosine(reply, turn));
    }
    return (nearest - kSameMeaning) / (1 - kSameMeaning);
  };
  return {std::min(cosine(reply, last_message()), kOnTopic),
          std::min(cosine(reply, chat_), kOnTopic), std::min(cosine(reply, persona_), kOnTopic),
          sameness(true), sameness(false)};
}

void add_direction(std::span<const float> vector, std::vector<float>& sum, double weight) {
  const double norm =
      std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  if (!std::isfinite(norm)) {
    fail(ErrorKind::Invalid, "the backbone's outputs are not finite; choose another backbone");
  }
  if (norm == 0) return;
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += static_cast<float>(weight * vector[i] / norm);
}

std::string last_message_of(const chat::Conversation& recent, size_t window_tokens) {
  if (recent.messages.empty()) return {};
  return ends_of(recent.messages.back().text, window_tokens * kBytesPerToken);
}

}  // namespace paddock::scoring
