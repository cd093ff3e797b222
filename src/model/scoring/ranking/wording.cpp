#include "model/scoring/ranking/wording.h"

#include <algorithm>

#include "domain/chat/words.h"

namespace paddock::scoring {
namespace {

using Runs = std::set<std::string>;

constexpr size_t kLatestTurns = 6;
constexpr size_t kLongWordBytes = 5;

// So that a one-word turn is not found again in every reply that begins with that word.
constexpr size_t kMinPairs = 4;

// A turn of up to four words, such as "Yes." or "*smiles at you*", is a loop only the third time.
constexpr size_t kPairsOfShortTurn = 5;

Runs runs_of(const chat::Words& words, size_t length) {
  Runs runs;
  for (size_t first = 0; first + length <= words.size(); ++first) {
    std::string run;
    for (size_t i = 0; i < length; ++i) run += words[first + i] + ' ';
    runs.insert(std::move(run));
  }
  return runs;
}

Runs word_pairs(chat::Words words) {
  if (words.empty()) return {};
  words.emplace(words.begin());
  words.emplace_back();
  return runs_of(words, 2);
}

double share_in(const Runs& runs, const Runs& others, size_t out_of) {
  if (!runs.empty() && runs == others) return 1;
  const auto shared =
      std::ranges::count_if(runs, [&](const std::string& run) { return others.contains(run); });
  return static_cast<double>(shared) / static_cast<double>(std::max(out_of, kMinPairs));
}

size_t longest_row_in(const chat::Words& words, const Runs& pairs) {
  size_t longest = 0;
  for (size_t row = 0, second = 1; second < words.size(); ++second) {
    row = pairs.contains(words[second - 1] + ' ' + words[second] + ' ') ? row + 1 : 0;
    longest = std::max(longest, row);
  }
  return longest;
}

double self_echo_of(const chat::Words& words) {
  constexpr size_t kLength = 3;
  if (words.size() < kLength) return 0;
  return 1 - static_cast<double>(runs_of(words, kLength).size()) /
                 static_cast<double>(words.size() - kLength + 1);
}

}  // namespace

SaidBefore::SaidBefore(const chat::Conversation& conversation) {
  size_t turns_left = conversation.messages.size();
  for (const auto& [role, text, name] : conversation.messages) {
    const chat::Words words = chat::words_of(text);
    Speaker& speaker = role == chat::Role::Assistant ? character_ : user_;
    speaker.all.insert_range(speaker.turns.emplace_back(word_pairs(words)));
    if (turns_left-- <= kLatestTurns) latest_words_.insert_range(words);
  }
}

Wording SaidBefore::compare(std::string_view reply) const {
  const chat::Words words = chat::words_of(reply);
  const Pairs pairs = word_pairs(words);
  Wording wording{.words = words.size(),
                  .own_echo = share_in(pairs, character_.all, pairs.size()),
                  .user_echo = share_in(pairs, user_.all, pairs.size()),
                  .own_phrase = longest_row_in(words, character_.all),
                  .self_echo = self_echo_of(words)};
  for (const std::string& word : std::set(words.begin(), words.end())) {
    if (latest_words_.contains(word)) continue;
    ++wording.new_words;
    if (word.size() >= kLongWordBytes) ++wording.new_long_words;
  }
  for (const Pairs& turn : character_.turns) {
    const bool may_come_again =
        turn.size() <= kPairsOfShortTurn && std::ranges::count(character_.turns, turn) == 1;
    if (may_come_again) continue;
    const double share = share_in(turn, pairs, std::min(pairs.size(), turn.size()));
    wording.as_own_turn = std::max(wording.as_own_turn, share);
  }
  for (const Pairs& turn : user_.turns) {
    wording.as_user_turn = std::max(wording.as_user_turn, share_in(turn, pairs, pairs.size()));
  }
  return wording;
}

}  // namespace paddock::scoring
