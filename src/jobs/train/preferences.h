#pragma once

#include <string>
#include <vector>

#include "base/os/files.h"
#include "jobs/train/split.h"

namespace paddock::train {

// Two replies to one message, of which somebody preferred the first.
struct Preference {
  std::string message;
  std::string chosen;
  std::string rejected;
  Origin origin;

  bool operator==(const Preference&) const = default;
};

// A table with `prompt`, `chosen` and `rejected` in any of TRL's forms: texts or lists of messages,
// with the prompt apart or as the common start of the other two. Chats that open with the same
// system and first user message count as one conversation. Throws Invalid, with the line.
std::vector<Preference> read_preferences(const Path& path);

}  // namespace paddock::train
