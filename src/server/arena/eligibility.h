#pragma once

#include <optional>
#include <string>

#include "domain/submission/record.h"
#include "server/arena/options.h"
#include "server/store/database.h"

namespace paddock::arena {

// The operator's rule that keeps a submission out of ranked battles, if any. A blend breaks the
// rules that its members do. The rule on size waits until the pipeline has counted the parameters.
std::optional<std::string> broken_rule(store::Sql& sql, const EligibilityRules& rules,
                                       const submission::Record& record);

// The same, as a warning to its submitter.
std::string eligibility_warning(std::string_view broken_rule);

}  // namespace paddock::arena
