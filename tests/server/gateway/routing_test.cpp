#include "server/gateway/routing.h"

#include <gmock/gmock.h>

namespace paddock::gateway {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Routing, KnowsAConversationByItsOpening) {
  chat::Conversation chat{.messages = {{chat::Role::System, "Be kind"}, {chat::Role::User, "Hi"}}};
  const uint64_t key = conversation_key({.input = chat});
  chat.messages.push_back({chat::Role::Assistant, "Hello"});
  chat.messages.push_back({chat::Role::User, "How are you?"});
  EXPECT_EQ(conversation_key({.input = chat}), key);
  chat.messages[1].text = "Good day";
  EXPECT_NE(conversation_key({.input = chat}), key);
}

TEST(Routing, KeepsAConversationHomeUntilItIsMuchBusierThere) {
  EXPECT_EQ(choose_replica(std::array{3, 1, 2}, std::nullopt), 1U);
  EXPECT_EQ(choose_replica(std::array{3, 1, 2}, 0), 0U);
  EXPECT_EQ(choose_replica(std::array{4, 1, 2}, 0), 1U);
}

TEST(Routing, DrawsMembersAndTheirStandInsByWeight) {
  constexpr int kDraws = 6000;
  std::map<std::vector<size_t>, double> shares;
  for (int seed = 0; seed < kDraws; ++seed) {
    shares[draw_order(std::array{6.0, 3.0, 1.0}, seed)] += 1.0 / kDraws;
  }
  constexpr double kFourErrors = 0.026;  // 4 sqrt(1/4 / kDraws)
  EXPECT_NEAR((shares[{0, 1, 2}]), 0.6 * 3 / 4, kFourErrors);
  EXPECT_NEAR((shares[{1, 0, 2}]), 0.3 * 6 / 7, kFourErrors);
  EXPECT_NEAR((shares[{2, 0, 1}]), 0.1 * 6 / 9, kFourErrors);
}

TEST(Routing, EvictsTheIdleLongestUnusedAndNoMoreThanItMust) {
  using enum Resident::Use;
  const std::vector<Resident> residents{{10, Busy, 1s}, {10, Idle, 9s}, {10, Idle, 5s}};
  EXPECT_THAT(choose_evictions(residents, 10, 40), ElementsAre());
  EXPECT_THAT(choose_evictions(residents, 11, 40), ElementsAre(2));
  EXPECT_THAT(choose_evictions(residents, 30, 40), ElementsAre(2, 1));
  EXPECT_THAT(choose_evictions(residents, 99, 40), ElementsAre(2, 1, 0));
  const std::vector<Resident> with_spared{{10, Spared, 1s}, {10, Busy, 9s}};
  EXPECT_THAT(choose_evictions(with_spared, 10, 20), ElementsAre(1));
}

}  // namespace
}  // namespace paddock::gateway
