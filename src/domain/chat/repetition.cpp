#include "domain/chat/repetition.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/strings.h"
#include "domain/chat/words.h"

namespace paddock::chat {
namespace {

constexpr size_t kMinWordsToResemble = 5;
constexpr double kMinSharedPairs = 0.7;
constexpr size_t kLoopWords = 4;
constexpr double kMinLoopShare = 0.4;

template <size_t length>
std::array<std::string_view, length> run_at(const Words& words, size_t first) {
  std::array<std::string_view, length> run;
  for (size_t i = 0; i < length; ++i) run[i] = words[first + i];
  return run;
}

std::set<std::array<std::string_view, 2>> pairs_of(const Words& words) {
  std::set<std::array<std::string_view, 2>> pairs;
  for (size_t i = 0; i + 2 <= words.size(); ++i) pairs.insert(run_at<2>(words, i));
  return pairs;
}

bool reaches(size_t part, size_t whole, double share) {
  return static_cast<double>(part) / static_cast<double>(whole) >= share;
}

}  // namespace

bool says_again(std::string_view reply, std::string_view earlier) {
  Words shorter = words_of(reply);
  Words longer = words_of(earlier);
  if (shorter.size() > longer.size()) std::swap(shorter, longer);
  if (longer.empty()) return !trim(reply).empty() && trim(reply) == trim(earlier);  // emoji
  if (shorter.size() < kMinWordsToResemble) return shorter == longer;
  const auto own = pairs_of(shorter);
  const auto others = pairs_of(longer);
  const auto is_shared = [&](const auto& pair) { return others.contains(pair); };
  return reaches(std::ranges::count_if(own, is_shared), own.size(), kMinSharedPairs);
}

bool repeats_itself(std::string_view reply) {
  const Words words = words_of(reply);
  std::set<std::array<std::string_view, kLoopWords>> said;
  size_t repeated = 0;
  size_t counted_to = 0;
  for (size_t i = 0; i + kLoopWords <= words.size(); ++i) {
    if (said.insert(run_at<kLoopWords>(words, i)).second) continue;
    repeated += i + kLoopWords - std::max(i, counted_to);
    counted_to = i + kLoopWords;
  }
  return repeated > 0 && reaches(repeated, words.size(), kMinLoopShare);
}

bool is_repeated(std::string_view reply, const Conversation& conversation) {
  return repeats_itself(reply) ||
         std::ranges::any_of(conversation.messages, [&](const Message& message) {
           return message.role == Role::Assistant && says_again(reply, message.text);
         });
}

}  // namespace paddock::chat
