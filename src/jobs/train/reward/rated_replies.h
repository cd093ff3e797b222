#pragma once

#include <optional>
#include <vector>

#include "domain/chat/conversation.h"
#include "jobs/train/split.h"
#include "model/scoring/sample.h"

namespace paddock::train {

// Replies to one chat, and what somebody made of them. Two or more are compared with each other. A
// lone one, such as a reply with a thumb, is compared with the other lone ones of its file.
struct RatedReplies {
  chat::Conversation conversation;
  std::vector<scoring::Sample> replies;
  std::vector<std::optional<double>> ratings;  // one for each; higher is better
  Origin origin;

  bool operator==(const RatedReplies&) const = default;
};

// Two of a row's replies, by their places.
struct Preference {
  size_t chosen = 0;
  size_t rejected = 0;
};

// Every two replies whose texts and ratings differ.
inline std::vector<Preference> preferences_in(const RatedReplies& row) {
  std::vector<Preference> pairs;
  for (size_t one = 0; one < row.replies.size(); ++one) {
    for (size_t other = 0; other < row.replies.size(); ++other) {
      const bool is_better = row.ratings[other] && row.ratings[one] > row.ratings[other];
      if (is_better && row.replies[one].text != row.replies[other].text) {
        pairs.push_back({one, other});
      }
    }
  }
  return pairs;
}

}  // namespace paddock::train
