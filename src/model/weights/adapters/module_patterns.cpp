#include "model/weights/adapters/module_patterns.h"

// Unlike std::regex, Boost's gives up on a pattern that backtracks without end.
#define BOOST_REGEX_MAX_STATE_COUNT 100000  // NOLINT(cppcoreguidelines-macro-usage)
#include <boost/regex.hpp>

#include <stdexcept>

#include "base/error.h"
#include "base/strings.h"

namespace paddock::weights {
namespace {

[[noreturn]] void refuse_pattern(std::string_view pattern, std::string_view fault) {
  fail(ErrorKind::Invalid,
       "the pattern '{}' in adapter_config.json {}; name the modules plainly, or merge the adapter "
       "with peft's merge_and_unload()",
       excerpt(pattern), fault);
}

}  // namespace

struct ModulePatterns::Expression {
  boost::regex regex;
  double value;
};

void ModulePatterns::add(const std::string& pattern, double value) {
  constexpr size_t kMaxExpressions = 256;
  constexpr size_t kMaxLength = 1000;
  if (pattern.find_first_of("^$*+?|\\([{") == std::string::npos) {
    names_[pattern] = value;
    return;
  }
  if (expressions_.size() == kMaxExpressions || pattern.size() > kMaxLength) {
    refuse_pattern(pattern, fmt::format("is past the limit of {} expressions of {} characters",
                                        kMaxExpressions, kMaxLength));
  }
  try {
    expressions_[pattern] =
        std::make_shared<const Expression>(boost::regex("(.*\\.)?(" + pattern + ")"), value);
  } catch (const std::runtime_error&) {
    refuse_pattern(pattern, "is not a regular expression");
  }
}

std::optional<double> ModulePatterns::find(std::string_view module) const {
  auto first = names_.end();
  for (size_t start = 0; start < module.size(); ++start) {
    if (start > 0 && module[start - 1] != '.') continue;
    const auto found = names_.find(module.substr(start));
    if (found == names_.end()) continue;
    if (first == names_.end() || found->first < first->first) first = found;
  }
  for (const auto& [pattern, expression] : expressions_) {
    if (first != names_.end() && first->first < pattern) break;
    try {
      if (boost::regex_match(module.begin(), module.end(), expression->regex)) {
        return expression->value;
      }
    } catch (const std::runtime_error&) {
      refuse_pattern(pattern, "takes too long to match");
    }
  }
  return first == names_.end() ? std::nullopt : std::optional(first->second);
}

}  // namespace paddock::weights
