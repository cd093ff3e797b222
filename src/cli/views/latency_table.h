#pragma once

#include <string>

#include "domain/submission/results.h"

namespace paddock::cli {

// A heading, and one line for each level. Empty if there is no level.
std::string latency_table(const submission::ProfileResult& profile);

}  // namespace paddock::cli
