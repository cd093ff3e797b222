#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace paddock::weights {

// peft's rank_pattern or alpha_pattern. Each key is a regular expression for the end of a module's
// name, from a dot or from the start. peft saves them sorted, and the first that fits counts.
class ModulePatterns {
 public:
  // Throws Invalid for a malformed expression, and for one too many.
  void add(const std::string& pattern, double value);

  // Throws Invalid if an expression takes too long.
  std::optional<double> find(std::string_view module) const;

 private:
  struct Expression;

  // EVA names every module, so plain names are looked up rather than tried in turn.
  std::map<std::string, double, std::less<>> names_;
  std::map<std::string, std::shared_ptr<const Expression>> expressions_;
};

}  // namespace paddock::weights
