#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/os/process.h"

namespace paddock::deploy {

// Collects the output of a command that would explain its failure.
class FailureLog {
 public:
  // Keeps a line of standard output if it reports a failure, and returns whether it did.
  bool take_failure(std::string_view line);

  // For any line that is not a result.
  void note(std::string_view line);

  const std::optional<Error>& reported() const { return reported_; }
  const std::string& last_words() const { return last_words_; }

  // The error that the command reported. Without one, a kill is Unavailable and a crash Internal.
  Error explain(std::string_view name, const ExitStatus& status) const;

 private:
  std::optional<Error> reported_;
  std::string last_words_;
};

}  // namespace paddock::deploy
