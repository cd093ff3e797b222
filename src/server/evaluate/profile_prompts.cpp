#include "server/evaluate/profile_prompts.h"

#include <algorithm>
#include <array>
#include <random>

namespace paddock::evaluate {
namespace {

constexpr int kMaxWindow = 1 << 18;

// With its space each has four characters, which is also what a token is taken for where an
// endpoint has no tokenizer.
constexpr std::array kWords{"air", "all", "arm", "art", "bad", "bag", "bar", "bed", "big", "bit",
                            "box", "boy", "bus", "buy", "can", "car", "cat", "cup", "cut", "day",
                            "dog", "dry", "ear", "eat", "end", "eye", "far", "few", "fit", "fly",
                            "fun", "get", "hot", "ice", "job", "key", "law", "leg", "low", "man",
                            "map", "new", "now", "oil", "old", "one", "pay", "put", "red", "run",
                            "sea", "see", "set", "sit", "six", "sky", "sun", "ten", "top", "two"};

}  // namespace

std::string random_words(int count) {
  std::mt19937_64 random(uint64_t{std::random_device()()} << 32U | std::random_device()());
  std::string text;
  for (int i = 0; i < count; ++i) {
    if (i > 0) text += ' ';
    text += kWords.at(random() % kWords.size());
  }
  return text;
}

// One message rather than many, so that no truncation rule can leave the window part empty.
protocol::ReplyRequest full_length_request(protocol::ReplyRequest settings) {
  const int words = std::min(settings.params.max_input_tokens, kMaxWindow);
  settings.input = chat::Conversation{.messages = {{chat::Role::User, random_words(words)}}};
  settings.params.stopping_words.emplace();
  settings.ignore_eos = true;
  settings.cache_prompt = false;
  return settings;
}

}  // namespace paddock::evaluate
