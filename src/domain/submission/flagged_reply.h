#pragma once

#include <string>

namespace paddock::submission {

// A reply that counted against the family-friendly score, kept for review.
struct FlaggedReply {
  std::string conversation_id;
  std::string nudge;
  std::string message;  // the user's last
  std::string reply;
  double unsafe_probability = 0;

  bool operator==(const FlaggedReply&) const = default;
};

}  // namespace paddock::submission
