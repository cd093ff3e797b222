#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/files.h"
#include "domain/stats/votes.h"

namespace paddock::cli {

// What to read beside the two models and the winner.
struct VoteColumns {
  std::optional<std::string> voter;  // the column's name; "voter" also finds its usual synonyms
  bool lengths = false;
};

struct VoteLog {
  std::vector<std::string> models;  // by their numbers in `votes`
  std::vector<stats::Vote> votes;
};

// Reads anyone's table of votes. Throws Invalid, with its line, for a row that is unclear.
VoteLog read_vote_file(const Path& path, const VoteColumns& wanted);

}  // namespace paddock::cli
