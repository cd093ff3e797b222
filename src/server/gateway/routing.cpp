#include "server/gateway/routing.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <ranges>

namespace paddock::gateway {
namespace {

template <typename Key>
std::vector<size_t> indices_sorted_by(size_t count, const Key& key) {
  std::vector<size_t> indices(count);
  std::ranges::iota(indices, 0);
  std::ranges::stable_sort(indices, {}, key);
  return indices;
}

std::string opening_of(const chat::Conversation& conversation) {
  std::string opening =
      conversation.memory + conversation.prompt + conversation.bot_name + conversation.user_name;
  for (const chat::Message& message : conversation.messages) {
    opening += message.text;
    if (message.role == chat::Role::User) break;
  }
  return opening;
}

// A raw prompt does not say where its first turn ends.
std::string opening_of(const std::string& text) { return text.substr(0, 256); }
std::string opening_of(const std::vector<Token>& tokens) {
  std::string opening;
  for (const Token token : tokens | std::views::take(64)) opening += std::to_string(token) + ' ';
  return opening;
}

}  // namespace

uint64_t conversation_key(const protocol::ReplyRequest& request) {
  return std::hash<std::string>()(
      std::visit([](const auto& input) { return opening_of(input); }, request.input));
}

size_t choose_replica(std::span<const int> loads, std::optional<size_t> home) {
  constexpr int kWorthOfCache = 2;  // in requests to wait behind
  const auto min = std::ranges::min_element(loads);
  return home && loads[*home] <= *min + kWorthOfCache ? *home : min - loads.begin();
}

// Draws an exponential time for each index, at the rate of its weight, and sorts by that.
std::vector<size_t> draw_order(std::span<const double> weights, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> finishes;
  for (const double weight : weights) {
    finishes.push_back(std::exponential_distribution<>()(random) / weight);
  }
  return indices_sorted_by(weights.size(), [&](size_t i) { return finishes[i]; });
}

std::vector<size_t> choose_evictions(std::span<const Resident> residents, uint64_t wanted,
                                     uint64_t budget) {
  for (const Resident& resident : residents) wanted += resident.bytes;
  std::vector<size_t> evictions;
  const auto rank = [&](size_t i) { return std::pair(residents[i].use, residents[i].last_used); };
  for (const size_t index : indices_sorted_by(residents.size(), rank)) {
    if (wanted <= budget) break;
    wanted -= residents[index].bytes;
    evictions.push_back(index);
  }
  return evictions;
}

}  // namespace paddock::gateway
