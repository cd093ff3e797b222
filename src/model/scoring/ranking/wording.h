#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "domain/chat/conversation.h"

namespace paddock::scoring {

// How a reply's words stand to those of the turns before it. Shares run from 0 to 1.
struct Wording {
  size_t words = 0;
  size_t new_words = 0;       // different ones that the last six turns lack
  size_t new_long_words = 0;  // those of five bytes or more

  // Of its pairs of neighbouring words: the share that the character has said, and the user.
  double own_echo = 0;
  double user_echo = 0;

  // How nearly it is, or holds, one of the character's turns; and how nearly it is one of
  // the user's, or a part of one. It may well hold a user's words and go on.
  double as_own_turn = 0;
  double as_user_turn = 0;

  size_t own_phrase = 0;  // the longest row of its pairs that the character has said

  double self_echo = 0;  // the share of its runs of three words that it has said already
};

// The words of a conversation's turns, read once for all of its candidates.
class SaidBefore {
 public:
  explicit SaidBefore(const chat::Conversation& conversation);

  Wording compare(std::string_view reply) const;

 private:
  using Pairs = std::set<std::string>;  // a text's start and end count as words

  struct Speaker {
    std::vector<Pairs> turns;
    Pairs all;
  };

  Speaker character_;
  Speaker user_;
  std::set<std::string> latest_words_;
};

}  // namespace paddock::scoring
