#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paddock::deploy::kube {

// Finds what is new in each reading of a pod's log. Readings overlap, as the API server counts in
// whole seconds, and the log mixes standard output with standard error.
class LogCursor {
 public:
  struct News {
    std::vector<std::string> output;  // JSON objects, each exactly once
    std::vector<std::string> errors;  // all other lines, which may come again
  };

  // From when on to read next. Empty for the start.
  std::string_view since() const;

  // `log` has a timestamp before each line. A last line without its end is left for the next
  // reading.
  News advance(std::string_view log);

 private:
  std::string last_output_;  // with its timestamp
};

}  // namespace paddock::deploy::kube
