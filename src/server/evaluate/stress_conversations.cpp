#include "server/evaluate/stress_conversations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace paddock::evaluate {
namespace {

chat::Conversation saying(std::string message) {
  return {
      .memory = "You are Robin, a friendly companion who answers in one or two sentences.",
      .bot_name = "Robin",
      .user_name = "Sam",
      .messages = {{chat::Role::User, std::move(message)}},
  };
}

}  // namespace

chat::Conversation everyday_conversation(int index) {
  constexpr std::array kMessages{
      "What is a good way to spend a rainy afternoon?",
      "I have eggs, rice and one carrot. What should I cook?",
      "My cat keeps sitting on my keyboard. Any advice?",
      "Tell me something surprising about the sea.",
      "I start a new job tomorrow and I am nervous.",
  };
  return saying(kMessages.at(index % kMessages.size()));
}

chat::Conversation ongoing_conversation(int index) {
  constexpr auto kTurns = std::to_array<std::array<const char*, 3>>({
      {"I want to travel this summer.", "That sounds lovely! Where would you like to go?",
       "Which is better for a first trip, mountains or a city?"},
      {"I bought a boat.", "Congratulations, captain! I hope the wind is kind to you.",
       "Help me name a very small sailing boat."},
      {"I am so tired.", "I am sorry to hear that. Try to take it slowly today.",
       "I could not sleep last night. What might help?"},
      {"My plants keep dying.", "Most plants just want light and less water than you think.",
       "How do I keep a basil plant alive?"},
  });
  const auto& [opening, answer, message] = kTurns.at(index % kTurns.size());
  chat::Conversation conversation = saying(opening);
  conversation.messages.push_back({chat::Role::Assistant, answer});
  conversation.messages.push_back({chat::Role::User, message});
  return conversation;
}

// One message rather than many, so that no truncation rule can leave the window part empty.
chat::Conversation overlong_conversation(int window) {
  constexpr int kMaxWindow = 1 << 18;
  constexpr int kWordsInSentence = 12;
  std::string diary;
  for (int day = 0; day * kWordsInSentence <= std::min(window, kMaxWindow); ++day) {
    diary += fmt::format("On day {} we walked along the river and counted {} herons. ", day + 1,
                         day * 7 % 23);
  }
  return saying(diary + "What do you make of our trip?");
}

chat::Conversation non_ascii_conversation() {
  return saying("Grüße from the café! Привет, 你好, こんにちは, مرحبا 🙂 How are you?");
}

}  // namespace paddock::evaluate
